version: "3.1"

rules:
  - rule: Greet
    steps:
      - intent: greet
      - action: utter_greet

  - rule: A yes or a no to nothing
    steps:
      - or:
          - intent: affirm
          - intent: deny
      - action: utter_okay

  - rule: Start a booking
    steps:
      - intent: book
      - action: booking
      - active_loop: booking

  - rule: Finish a booking
    condition:
      - active_loop: booking
    steps:
      - action: booking
      - active_loop: null
      - slot_was_set:
          - requested_slot: null
      - action: utter_booked

  - rule: Small talk
    steps:
      - or:
          - intent: chitchat
          - intent: nlu_fallback
      - action: action_betimes_small_talk

nlu:
  - intent: greet
    examples: |
      - hi
      - hello
      - hey there
      - good morning
      - good evening
  - intent: affirm
    examples: |
      - yes
      - of course
      - correct
  - intent: deny
    examples: |
      - no
      - no way
      - never
  - intent: book
    examples: |
      - book a table
      - I want to book
      - reserve a table
      - make a reservation
      - can I get a table for tonight
  - intent: chitchat
    examples: |
      - how are you?
      - how is it going?
      - tell me a joke
      - what is your name?
      - I had a long day
      - it is raining again
      - I love my dog
      - do you like music?
      - thank you
