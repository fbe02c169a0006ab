description: >-
  A jam is reported while Ben drives along a GPX track. He is warned once.
  Cleo, who is on foot, is not, and nor is Ben after the warning has lapsed.
seeds: 3
agent: {timezone: Europe/Berlin}
users:
  ben:
    likes: {warning: 1}
    timeline:
      - at: 17:00
      - context: {activity: driving}
        lasts: 3h
      - expect: silent
      - add: {id: jam, name: "Queue ahead on the ring road: about 20 minutes.", category: warning, when: {activity: driving}, urgent: true}
        lasts: 30m
      - track: ring-road.gpx
      - expect: {says: Queue ahead}
      - expect: {at_most: 1}
      - at: 17:00
      - context: {activity: driving}
      - track: ring-road.gpx
      - expect: silent
  cleo:
    timeline:
      - at: 17:01
      - context: {activity: walking}
      - move: [52.500, 13.300]
      - stay: 15m
      - expect: {never: warning}
