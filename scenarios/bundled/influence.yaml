description: Each suggestion that pleases pulls the person's taste a little toward that place.
city: {waypoints: 200, places: 300, width: 2400}
people: {count: 20, trips: 700, days: 42, focus: 0.4, influence: 0.04}
agent:
  nearby: {radius_metres: 280}
  answers: {window_minutes: 1}
  guards: []
