description: >-
  The experiment of "Contextual Memory Bandit for Pro-active Dialog Engagement": 50 users make 1,000
  shortest-path trips over 300 waypoints and rate suggestions among 500 places with 15 hidden topics.
city: {topics: 15, keywords: 30, waypoints: 300, places: 500}
people: {count: 50, trips: 1000, answers: rating, noise: 0.1}
agent:
  nearby: {radius_metres: 250}
  guards: []
variants:
  random: {agent: {learner: random}}
  fcnn: {agent: {model: fcnn}}
  csmn: {agent: {model: csmn}}
  camn: {agent: {model: camn}}
