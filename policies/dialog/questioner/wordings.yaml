# How simulated players answer. Every fourth wording of each verdict is held out of training.
# These are model-written. Any of them may get an opening and a closing.
openings: ["", "", "", "", "well,", "hmm,", "oh,", "let me think,", "honestly,", "um", "ah,", "okay,"]
closings: ["", "", "", "", "", "actually", "I think", "as it happens", "to be honest", "you know", "I'd say"]
"yes": [
  "yes", "yeah", "yep", "yes indeed", "yup", "sure", "correct", "that is correct", "right", "that's right",
  "of course", "yes, of course", "absolutely", "definitely", "certainly", "most definitely", "indeed", "true",
  "that's true", "it is true", "exactly", "you got it", "you are right", "you're correct", "I think so",
  "I believe so", "I guess so", "I suppose so", "he is", "she is", "he was", "she was", "yes he is",
  "yes she was", "it is", "yeah he was", "for sure", "no doubt", "without a doubt", "no doubt about it",
  "affirmative", "aye", "uh huh", "totally", "sure thing", "yes please", "sounds good", "sounds right",
  "I would like that", "I'd love that", "why not", "that would be nice", "probably", "most likely",
  "that's it", "very much so", "spot on", "good guess", "that's the case", "yep, that's right", "I do",
  "I like that", "ok", "oh yes", "positive", "quite right", "it sure is", "absolutely right",
]
"no": [
  "no", "nope", "nah", "no, sorry", "not at all", "no way", "wrong", "that is wrong", "incorrect",
  "that's not right", "of course not", "certainly not", "absolutely not", "definitely not", "not really",
  "not exactly", "false", "that's false", "not true", "that is not true", "never", "you are wrong",
  "you're mistaken", "that's incorrect", "I don't think so", "I don't believe so", "I guess not",
  "I suppose not", "he is not", "she isn't", "he wasn't", "she was not", "no he isn't", "no she wasn't",
  "it is not", "nah he was not", "not a chance", "no chance", "I doubt it", "not even close", "negative",
  "nay", "afraid not", "I'm afraid not", "no thanks", "no thank you", "rather not", "I'd rather not",
  "I would not like that", "I don't want that", "not today", "not for me", "probably not", "most likely not",
  "that's not it", "not in the least", "far from it", "bad guess", "that's not the case", "nope, that's wrong",
  "I don't", "I don't like that", "I hate that", "oh no", "unlikely", "quite wrong", "it isn't", "sadly no",
]
unknown: [
  "I don't know", "no idea", "not sure", "I'm not sure", "dunno", "I do not know", "no clue", "I have no idea",
  "can't say", "hard to say", "who knows", "I can't tell", "maybe", "perhaps", "I can't remember",
  "I don't remember", "I forget", "beats me", "pass", "I have no clue", "skip", "unknown", "unsure",
  "I am unsure", "not certain", "it's unclear", "I haven't a clue", "I really don't know", "could be either",
  "I couldn't say", "don't ask me", "I wish I knew", "I don't care", "I don't mind", "doesn't matter",
  "it does not matter", "either way", "whatever", "no preference", "either is fine", "skip that one",
  "next question", "good question", "maybe, maybe not", "I cannot answer that", "not that I can recall",
  "I never knew", "I'm not certain", "", "your guess is as good as mine", "it depends", "difficult to tell",
]
