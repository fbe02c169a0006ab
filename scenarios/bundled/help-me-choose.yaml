description: >-
  Three hundred visitors stay for a day, so all of their regret is early regret. On arriving each answers
  five questions of "help me choose", or none.
city: {waypoints: 200, places: 300, width: 2400}
people: {count: 300, trips: 300, days: 30, stay: 1d, questions: 5}
variants:
  no-questions: {people: {questions: 0}}
  five-questions: {}
agent:
  nearby: {radius_metres: 280}
  answers: {window_minutes: 1}
  guards: []
