description: >-
  Replays the Foursquare check-ins of 40 New Yorkers. A suggestion gets a yes if it is where they really went
  next. It reads the log from the folder in BETIMES_DATA.
checkins:
  file: ${BETIMES_DATA}/fsq_nyc_marc/specific_train.csv.gz
  users: 40
  context: [weather]
agent:
  timezone: America/New_York
  guards: []
