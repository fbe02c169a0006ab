description: >-
  Places differ in ways that no keyword shows, and most get a new owner once. The agent hears of half of
  the changes.
city: {waypoints: 120, places: 150, width: 1800, quality: 0.8, turnover: 0.7, announced: 0.5}
people: {count: 20, trips: 900, days: 56}
agent:
  nearby: {radius_metres: 280}
  answers: {window_minutes: 1}
  guards: []
