description: >-
  Locals teach the agent for ten days which places are any good. Then Fay arrives for a long weekend, and has to
  be served from what others taught and from her own few answers.
seeds: 3
city: {waypoints: 80, places: 90, width: 1500, categories: true, quality: 0.7}
people: {count: 25, trips: 250, days: 10}
agent:
  guards: {min_gap: {minutes: 15}, daily_cap: {limit: 10}}
spots:
  hotel: [47.996, 7.994]
  market: [48.004, 8.006]
  station: [48.004, 7.994]
users:
  fay:
    likes: {gallery: 0.9, bookshop: 0.9, garden: 0.9, anything: 0.1}
    timeline:
      - wait: 11d
      - at: 09:00
      - move: hotel
      - travel: market
      - expect: {suggests: anything}
      - repeat: 3
        steps:
          - at: 10:00
          - repeat: 3
            steps: [{travel: station}, {travel: hotel}, {travel: market}, {wait: 1h}]
      - expect: {suggests: anything, at_least: 5}
expect:
  - at_most_a_day: 10
  - regret_below: 0.6
