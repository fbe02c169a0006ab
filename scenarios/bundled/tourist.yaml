description: >-
  Simulated locals, most of them vegetarian, teach the agent for ten days. Then Fay arrives. Her very first
  suggestion has to draw on what they taught, and by the end of a long weekend it has to know her own taste.
seeds: 3
city: {waypoints: 50, places: 90, width: 900, categories: true}
people: {count: 25, trips: 400, days: 10, vegetarians: 0.9, reluctance: 0, focus: 0.3}
agent:
  nearby: {radius_metres: 1000, max_candidates: 90}
  guards: {min_gap: {minutes: 5}, daily_cap: {limit: 15}}
spots:
  hotel: [47.997, 7.996]
  market: [48.003, 8.004]
users:
  fay:
    likes: {gallery: 1, bookshop: 1, garden: 1}
    timeline:
      - wait: 11d
      - at: 09:00
      - move: hotel
      - expect: {prefers: cafe, over: smokehouse}
      - repeat: 3
        steps:
          - at: 10:00
          - repeat: 4
            steps: [{travel: market}, {wait: 1h}, {travel: hotel}, {wait: 1h}]
      - expect: {prefers: gallery, over: pub}
expect:
  - at_most_a_day: 15
