description: >-
  What people want depends on their last visits, the weather and their company, and every refusal makes
  the next more likely. Only an agent with a memory can time its suggestions.
city: {waypoints: 150, places: 250, width: 2000, keywords: 10, categories: true}
people:
  count: 40
  trips: 1200
  days: 28
  focus: 0.4
  routine: 2
  fatigue: 0.4
  fatigue_half_life: 20m
  situations:
    weather: {sun: 0.2, rain: -0.2}
    company: {alone: 0, friends: 0.3, colleagues: -1.5}
  moods: 0.6
agent:
  nearby: {radius_metres: 280}
  answers: {window_minutes: 1}
  guards: []
