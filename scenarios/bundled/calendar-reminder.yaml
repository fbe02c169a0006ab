description: >-
  Dev's calendar says that it is time to leave for an early train. The reminder is his alone, passes quiet hours,
  outlives a restart, and comes once.
seeds: 3
agent: {timezone: Asia/Kolkata}
users:
  dev:
    timeline:
      - at: 05:00
      - add: {id: train, name: Leave now for the 06:40 train., category: reminder, user: dev, when: {calendar: leave}, urgent: true}
        lasts: 2h
      - context: {calendar: free}
      - expect: silent
      - restart
      - at: 06:00
      - context: {calendar: leave}
      - expect: {suggests: reminder}
      - accept
      - expect: {outcome: accepted}
      - wait: 5m
      - context: {calendar: leave}
      - expect: silent
  eli:
    timeline:
      - at: 06:00
      - context: {calendar: leave}
      - expect: {never: reminder}
