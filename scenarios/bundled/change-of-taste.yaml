description: >-
  Gus has lunch in the same square every day. Three refusals turn the agent from burgers to salads, and when
  he tires of salads it follows him back.
seeds: 3
agent:
  guards: {no_repeat: false}
spots:
  square: [45.0700, 7.6860]
items:
  - {id: patty, name: Patty Shop, category: burgers, keywords: [beef, fries], lat: 45.0704, lon: 7.6864}
  - {id: grill, name: Corner Grill, category: burgers, keywords: [beef, bacon], lat: 45.0694, lon: 7.6851}
  - {id: leaf, name: Leaf, category: salads, keywords: [greens, tofu], lat: 45.0707, lon: 7.6852}
  - {id: bowl, name: Green Bowl, category: salads, keywords: [greens, beans], lat: 45.0695, lon: 7.6871}
users:
  gus:
    likes: {burgers: 1, salads: 0}
    timeline:
      - repeat: 20
        steps: &lunch
          - at: 12:30
          - move: square
          - wait: 1h
      - expect: {prefers: burgers, over: salads}
      - likes: {burgers: 0, salads: 1}
      - repeat: 60
        steps: *lunch
      - expect: {prefers: salads, over: burgers}
