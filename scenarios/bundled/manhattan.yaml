description: >-
  People walk the streets of Midtown Manhattan past its real venues, with topics fitted to Foursquare tips.
  It reads both from the folder in BETIMES_DATA.
city:
  map: ${BETIMES_DATA}/osm/manhattan.osm.pbf
  reviews:
    file: ${BETIMES_DATA}/fsq_nyc_tips/dataset_ubicomp2013_tips.txt.gz
    columns: [user, place, text]
    quoted: false
    encoding: latin-1
people: {count: 40, trips: 1200, days: 42, longest_trip: 2000}
agent:
  model: camn
  timezone: America/New_York
  nearby: {radius_metres: 200}
  guards: [{name: min_gap, minutes: 5}, quiet_hours, opening_hours, fix_quality]
