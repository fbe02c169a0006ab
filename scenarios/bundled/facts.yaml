description: >-
  A cold start. Each place shows two keywords, tastes run in families of cuisine, and a third of the people
  are vegetarian. The agent is told so in facts, or it is not.
city: {waypoints: 300, places: 600, keywords: 2}
people: {count: 60, trips: 240, days: 7, answers: rating, breadth: 0.7, vegetarians: 0.33, facts: true}
variants:
  without-facts: {people: {facts: false}}
  with-facts: {}
agent:
  nearby: {radius_metres: 280}
  answers: {window_minutes: 1}
  guards: []
