description: >-
  Four earlier visitors teach the agent that viewpoints please and souvenir shops do not. Then Fay arrives in
  another quarter. Her very first decision has to draw on what they taught, and a few days have to reveal
  that she would rather see museums.
seeds: 3
agent:
  timezone: Europe/Prague
  guards: {no_repeat: false, daily_cap: {limit: 6}}
spots:
  old town: [50.0870, 14.4200]
  castle: [50.0900, 14.4000]
items:
  - {id: tower, name: Clock Tower, category: viewpoint, lat: 50.0875, lon: 14.4205}
  - {id: roof, name: Market Roof, category: viewpoint, lat: 50.0862, lon: 14.4190}
  - {id: magnets, name: Magnet World, category: souvenirs, lat: 50.0872, lon: 14.4212}
  - {id: mugs, name: Mugs and More, category: souvenirs, lat: 50.0866, lon: 14.4208}
  - {id: wall, name: South Wall, category: viewpoint, lat: 50.0893, lon: 14.4006}
  - {id: crowns, name: Paper Crowns, category: souvenirs, lat: 50.0904, lon: 14.4010}
  - {id: maps, name: Map Museum, category: museum, lat: 50.0908, lon: 14.3992}
users:
  ada: &visitor
    likes: {viewpoint: 1, souvenirs: 0}
    timeline:
      - repeat: 5
        steps: [{at: 10:00}, {move: old town}, {at: 15:00}, {move: old town}]
  bo: *visitor
  cy: *visitor
  di: *visitor
  fay:
    likes: {museum: 1}
    timeline:
      - wait: 6d
      - at: 09:00
      - move: castle
      - expect: {prefers: viewpoint, over: souvenirs}
      - repeat: 6
        steps: [{at: 13:10}, {move: castle}, {at: 17:20}, {move: castle}, {at: 09:00}, {move: castle}]
      - expect: {prefers: museum, over: viewpoint}
      - expect: {suggests: museum, at_least: 6}
