description: >-
  Gus has burgers for lunch until he turns to salads, and the agent has to follow him. Hana refuses three burgers,
  which has to be enough to put salads first.
seeds: 3
agent:
  guards: {no_repeat: false}
spots:
  square: [45.0700, 7.6860]
  burger end: [45.0700, 7.6920]
items:
  - {id: patty, name: Patty Shop, category: burgers, keywords: [beef, fries], lat: 45.0704, lon: 7.6885}
  - {id: grill, name: Corner Grill, category: burgers, keywords: [beef, bacon], lat: 45.0694, lon: 7.6880}
  - {id: leaf, name: Leaf, category: salads, keywords: [greens, tofu], lat: 45.0707, lon: 7.6852}
  - {id: bowl, name: Green Bowl, category: salads, keywords: [greens, beans], lat: 45.0695, lon: 7.6845}
users:
  gus:
    likes: {burgers: 1, salads: 0}
    timeline:
      - repeat: 20
        steps: &lunch
          - at: 12:30
          - move: square
      - expect: {prefers: burgers, over: salads}
      - likes: {burgers: 0, salads: 1}
      - repeat: 60
        steps: *lunch
      - expect: {prefers: salads, over: burgers}
      - expect: {suggests: salads, at_least: 20}
  hana:
    likes: {burgers: 0, salads: 1}
    timeline:
      - repeat: 30
        steps: [{at: 13:00}, {move: burger end}]
        until: {suggests: burgers, at_least: 3}
      - at: 13:00
      - move: square
      - expect: {prefers: salads, over: burgers}
