description: >-
  Four hundred visitors of six kinds each stay for two days. A third of them say what kind they are.
city: {waypoints: 200, places: 300, width: 2400, quality: 0.3}
people: {count: 400, trips: 800, days: 60, stay: 2d, kinds: 6, profiles: 0.33}
agent:
  nearby: {radius_metres: 280}
  answers: {window_minutes: 1}
  guards: []
