description: >-
  Twenty people with hidden tastes walk through a small town for three weeks. The agent sees only each place's
  keywords, may speak every five minutes, and learns from yes and no.
city: {waypoints: 150, places: 200, width: 2000, categories: true}
people: {count: 20, trips: 500, days: 21, ignores: 0.2}
agent:
  nearby: {radius_metres: 300}
  answers: {window_minutes: 5}
  guards: [{name: min_gap, minutes: 5}, quiet_hours, fix_quality]
