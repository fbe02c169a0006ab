# The words behind the simulator's made-up reviews, and those it looks for in real ones.

# A theme's bigrams are each of `first` before each of `second`. Families are in the order of a day out.
themes:
  cafe: {family: breakfast, first: [iced, double, decaf, oat, vanilla], second: [latte, espresso, cappuccino, mocha, cortado, macchiato]}
  bakery: {family: breakfast, first: [almond, butter, cinnamon, rye, raisin], second: [croissant, bun, loaf, scone, brioche, bagel]}
  juice bar: {family: breakfast, first: [mango, kale, ginger, berry, beet], second: [smoothie, juice, shot, bowl, tonic, shake]}
  gallery: {family: outing, first: [modern, abstract, portrait, bronze, student], second: [art, exhibition, sculpture, collection, prints, studio]}
  bookshop: {family: outing, first: [rare, used, signed, poetry, travel], second: [books, editions, paperbacks, shelves, magazines, readings]}
  garden: {family: outing, first: [rose, shaded, riverside, herb, rooftop], second: [garden, benches, lawn, path, terrace, greenhouse]}
  noodle bar: {family: light meal, first: [miso, tofu, sesame, shiitake, chili], second: [ramen, udon, soba, broth, dumplings, noodles]}
  curry house: {family: light meal, first: [paneer, lentil, spinach, chickpea, coconut], second: [curry, masala, dosa, biryani, korma, samosa]}
  pizzeria: {family: light meal, first: [margherita, mushroom, sicilian, pesto, ricotta], second: [pizza, slice, pie, calzone, crust, focaccia]}
  smokehouse: {family: grill, first: [smoked, glazed, hickory, barbecue, peppered], second: [brisket, ribs, pork, sausage, wings, turkey]}
  burger bar: {family: grill, first: [bacon, beef, lamb, chicken, bison], second: [burger, sliders, patty, melt, sandwich, club]}
  fish grill: {family: grill, first: [grilled, seared, steamed, fried, charred], second: [oysters, lobster, salmon, shrimp, clams, tuna]}
  pub: {family: night out, first: [craft, draft, cask, local, seasonal], second: [beer, ale, stout, lager, cider, porter]}
  wine bar: {family: night out, first: [dry, natural, sparkling, vintage, organic], second: [wine, riesling, merlot, sherry, rioja, vermouth]}
  jazz club: {family: night out, first: [jazz, blues, swing, piano, soul], second: [trio, band, session, quartet, singer, night]}

# Sentences of a made-up review. What is left of one without emotion and stop words is the bigram.
sentences: ["Loved the {}!", "Great {}.", "The {} was awful.", "Such amazing {}.", "Disappointing {}.", "The best {} ever.", "I hated the {}.", "Really nice {}."]

# Places are named from one word of each list.
names:
  - [Amber, Birch, Blue, Brass, Cedar, Copper, Golden, Green, Hazel, Iron, Ivory, Little, Maple, Misty, Old, Olive, Red, Silver, Stone, Velvet, Wild, Willow]
  - [Anchor, Arch, Bell, Bridge, Corner, Crown, Door, Feather, Fox, Gate, Harbour, Heron, Key, Lane, Lantern, Mill, Moon, Oak, Owl, Sparrow, Star, Tower, Wheel, Yard]

# They say how a reviewer felt and not what a place is like.
emotion: >-
  absolutely adore amazing amazingly angry annoying awesome awful awsome bad beautiful best better bland boring
  brilliant cool crap cute damn decent def definitely delicious delightful delish disappointed disappointing
  disgusting divine dreadful enjoy enjoyed excellent exceptional fabulous fantastic fav fave favorite favorites
  favourite fine friendly fuck fucking fun glad good gorgeous great greatest gross happy hate hated heaven heavenly
  highly horrible incredible incredibly insane like liked lol love loved lovely loves meh mediocre nasty nice nom ok okay
  omg outstanding overrated perfect perfection perfectly phenomenal pleasant poor pretty really recommend recommended
  regret rocks rude sad seriously shit stellar suck sucks super superb tasty terrible terrific totally ugh unbelievable
  wonderful worst worth wow wrong yum yummy

# Words of advice and address that fill short reviews, beside the usual English stop words.
filler: >-
  ask came can't city com come did didn't die don't dont eat get go going got http i'd i'm i've isn't it's just know
  let make miss need new ny nyc order place said say sure that's there's they'll they're thing things town try ur want
  way went won't www york you'll you're you've

meat: >-
  bacon beef bison brisket burger burgers chicken clams crab duck fish ham lamb lobster meat meatball meatballs oysters
  pastrami pork ribs salmon sausage shrimp steak tuna turkey wings
