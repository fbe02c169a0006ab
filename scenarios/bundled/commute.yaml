description: >-
  Ana walks to work and back for three weeks and likes coffee. The agent keeps to its default manners, survives
  a restart, and names neither a closed bar nor, a second time, a gym that she refused.
seeds: 3
agent: {timezone: Europe/Lisbon}
spots:
  home: [38.7100, -9.1500]
  office: [38.7100, -9.1330]
items:
  - {id: bica, name: Café Bica, category: cafe, keywords: [coffee, pastry], lat: 38.7103, lon: -9.1465}
  - {id: torra, name: Torra Roasters, category: cafe, keywords: [coffee], lat: 38.7097, lon: -9.1370}
  - {id: ferro, name: Ferro Gym, category: gym, keywords: [weights], lat: 38.7096, lon: -9.1470}
  - {id: pulso, name: Pulso Fitness, category: gym, keywords: [weights, yoga], lat: 38.7104, lon: -9.1365}
  - {id: farol, name: Farol Bar, category: bar, lat: 38.7102, lon: -9.1420, opening_hours: "21:00-02:00"}
users:
  ana:
    likes: {cafe: 1, gym: 0}
    timeline:
      - at: 06:30
      - move: home
      - expect: {silent: true, because: quiet hours}
      - repeat: 3
        steps:
          - repeat: 5
            steps:
              - at: 08:20
              - travel: office
              - at: 18:00
              - travel: home
          - restart
          - at: Mon 07:00
      - expect: {suggests: cafe, at_least: 25}
      - expect: {never: bar}
expect:
  - at_most_a_day: 3
  - regret_below: 0.2
