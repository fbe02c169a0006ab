description: Every taste slides toward another over eight weeks, and half of them also change overnight.
city: {waypoints: 200, places: 300, width: 2400}
people:
  count: 15
  trips: 700
  days: 56
  answers: rating
  drift: {gradual: 0.8, sudden: 0.5}
agent:
  nearby: {radius_metres: 280}
  answers: {window_minutes: 1}
  guards: []
