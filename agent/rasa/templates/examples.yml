betimes_accept:
  ["yes", yes please, sure, sounds good, okay, I'll take it, let's go, good idea, why not, yeah, that one,
   "great, thanks", perfect, ok, yep, "yes, that sounds nice", I'd love to, go on then]
betimes_refuse:
  ["no", no thanks, no thank you, nope, not interested, not for me, I don't like it, nah, I'd rather not,
   not really, "no, sorry", not that one, I'll pass]
betimes_why:
  ["why?", "why this?", "why this one?", "why that place?", "why do you suggest that?",
   "why did you pick it?", explain your choice, "how come?"]
betimes_not_now:
  [not now, later, maybe later, I'm busy, not right now, another time, bad timing, ask me later,
   not today, not at the moment, I have no time now]
betimes_stop:
  [stop suggesting, stop the suggestions, no more suggestions, don't suggest anything, turn suggestions off,
   stop messaging me, unsubscribe, leave me alone, stop, please stop, stop it, stop sending me these,
   "no more of these, please", opt out, don't contact me again, never suggest anything again,
   do not send me suggestions again, never write to me again, don't suggest things again, never again]
betimes_resume:
  [start suggesting again, resume suggestions, turn suggestions on, turn them back on,
   you can suggest things again, start again with the suggestions, you can write to me again,
   you may contact me again, send me suggestions again]
betimes_ask:
  [suggest something, "any ideas?", "what's good around here?", recommend a place, "what is nearby?",
   give me a suggestion, "where should I go?"]
betimes_follow_up:
  [something cheaper, "anything cheaper?", that's too expensive, something else, "anything else?",
   another one, "where is it?", "what's the address?", "how far is it?", "what's the phone number?",
   "when is it open?", "how much does it cost?", help me choose, I don't know what I want, I can't decide,
   I'd prefer italian food, "any thai food?", I want a cheap restaurant, somewhere in the centre,
   I don't care, I don't mind, help me pick one, help me decide, "cheaper, please", something closer,
   chinese food, "is there a cafe?"]
