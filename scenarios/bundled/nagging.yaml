description: >-
  Among simulated townspeople, Hal refuses everything, and Ida, on the same walk, takes most of it. The agent
  learns to leave Hal alone without going quiet on Ida, and a snooze or
  an opt-out holds at once.
seeds: 3
city: {waypoints: 50, places: 120, width: 1200, categories: true}
people: {count: 10, trips: 120, days: 28, fatigue: 0.5}
spots:
  home: [47.997, 7.996]
  park: [48.003, 8.004]
users:
  hal:
    likes: {anything: 0}
    timeline:
      - move: home
      - repeat: 21
        steps: &day
          - at: 09:00
          - travel: park
          - at: 17:00
          - travel: home
      - repeat: 7
        steps: *day
      - expect: {at_most: 4}
  ida:
    likes: {anything: 0.8}
    timeline:
      - move: home
      - repeat: 21
        steps: *day
      - repeat: 7
        steps: *day
      - expect: {suggests: anything, at_least: 12}
      - snooze: 3d
      - repeat: 2
        steps: *day
      - expect: {silent: true, because: snooze}
      - opt_out: true
      - repeat: 2
        steps: *day
      - expect: silent
expect:
  - at_most_a_day: 3
