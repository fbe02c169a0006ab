# An ordinary assistant that books tables. `betimes rasa init` adds the rest.
version: "3.1"

intents: [greet, affirm, deny, book, chitchat]

slots:
  guest:
    type: text
    influence_conversation: false
    mappings:
      - type: from_text
        conditions: [{active_loop: booking, requested_slot: guest}]

forms:
  booking:
    required_slots: [guest]
    # Without this, a click on an earlier suggestion would be taken for the guest's name.
    ignored_intents: [EXTERNAL_betimes_suggest, betimes_accept, betimes_refuse, betimes_why, betimes_not_now]

responses:
  utter_greet:
    - text: "Hello! I can book a table, and I will speak up when you pass something good."
  utter_ask_guest:
    - text: "In whose name shall I book?"
  utter_booked:
    - text: "Your table is booked."
  utter_okay:
    - text: "Okay."
  utter_default:
    - text: "Sorry, I did not understand that."
