"""The demo's sample network: a small town by the sea."""

from typing import NamedTuple

# Low, so that the observatory's posts are pulled and the others' pushed.
CELEBRITY_THRESHOLD = 50
CELEBRITY = "observatory"
STARGAZERS = tuple(f"stargazer-{number}" for number in range(CELEBRITY_THRESHOLD))

READER = "reader"
CLUB = "book-club"
MARKET = "market-day"
TOPIC = "#nightsky"


class Profile(NamedTuple):
    """Stored as JSON, in the payload of a user or a feed."""

    name: str
    bio: str


class Post(NamedTuple):
    post_id: str
    minutes_ago: int
    author: str
    text: str = ""
    replies_to: str = ""
    reposts: str = ""
    feed: str = ""
    # Each is a user ID, or a user ID and a kind of reaction, as in "harbour:love".
    reactions: tuple[str, ...] = ()


# The page lists the same accounts and feeds, in page/town.js.
ACCOUNTS = {
    READER: Profile("The Reader", "Lives above the quay, and reads everything."),
    "bakery": Profile("The Bakery", "Bread from six, and buns until they are gone."),
    "harbour": Profile("Harbour Office", "Tides, moorings and the ferry's timetable."),
    "library": Profile("Town Library", "Books, maps and a warm room. Home of the book club."),
    CELEBRITY: Profile("The Observatory", "The dome on the hill, and the town's one celebrity."),
    "ferryman": Profile("The Ferryman", "To the island and back, six times a day."),
    "gardener": Profile("The Gardener", "Keeps the park, and loses to the slugs."),
    "museum": Profile("Maritime Museum", "Three rooms of things that the sea gave back."),
    STARGAZERS[0]: Profile("A Stargazer", "One of the observatory's many followers."),
}
GROUPS = {
    CLUB: Profile("Book Club", "One book a month, and biscuits."),
    MARKET: Profile("Market Day", "Who is selling what in the square on Saturday."),
}
FOLLOWS = {
    READER: ("bakery", "harbour", "library", CELEBRITY),
    "bakery": (READER, "harbour", "gardener", CELEBRITY),
    "harbour": ("bakery", "ferryman", "museum", CELEBRITY),
    "library": (READER, "bakery", "museum", CELEBRITY),
    CELEBRITY: ("harbour", "library"),
    "ferryman": ("bakery", "harbour", CELEBRITY),
    "gardener": ("bakery", "library", CELEBRITY),
    "museum": ("harbour", "library", "ferryman"),
}
MEMBERS = {
    CLUB: ("library", READER, "ferryman"),
    MARKET: ("bakery", READER, "gardener"),
    TOPIC: (READER,),
}

# One of each kind of post, for the terminal. Earlier releases stored these under generated IDs.
CONVERSATION = (
    Post("late-hours", 52, "library", "The reading room is open until nine this week."),
    Post(
        "saturn", 47, CELEBRITY, "Clear skies tonight: Saturn rises at 21:40.",
        reactions=tuple(f"{fan}:wow" for fan in STARGAZERS[:3]),
    ),
    Post("early-ferry", 41, "harbour", "The morning ferry leaves ten minutes early.",
         reactions=("ferryman",)),
    Post(
        "rye", 34, "bakery", "Rye loaves are out of the oven.",
        reactions=(f"{READER}:love", "harbour"),
    ),
    Post("keep-one", 30, READER, "Please keep one for me.", replies_to="rye"),
    Post("star-charts", 24, "library", "We have star charts to lend.", reposts="saturn"),
    Post("early-ferry-again", 19, "bakery", reposts="early-ferry"),
    Post(
        "meteors", 15, CELEBRITY, "The meteor shower peaks on Thursday, just before dawn.",
        reactions=STARGAZERS[:14],
    ),
)  # fmt: skip
# The reader follows neither author, so only the feeds bring these posts home.
FROM_FEEDS = (
    Post("sea-story", 12, "ferryman", "Shall we read a sea story next?", feed=CLUB),
    Post("rings", 11, STARGAZERS[0], "I saw the rings! #NightSky", feed=TOPIC),
)
# The two days before, which fill a few pages. A post comes after any post that it names.
HISTORY = (
    Post("dredger", 2700, "harbour", "The dredger is here until Friday. Give it plenty of room."),
    Post("mirror", 2580, CELEBRITY, "The big mirror is back from polishing.",
         reactions=STARGAZERS[:9]),
    Post("starter", 2460, "bakery", "Our sourdough starter is eleven years old today.",
         reactions=(READER, "library", "gardener")),
    Post("overdue", 2300, "library", "A book came back today, 31 years late. No fine.",
         reactions=("bakery:laugh", "museum:laugh", "harbour", "ferryman")),
    Post("bulbs", 2200, "gardener", "Four hundred tulip bulbs are in. Now we wait."),
    Post("chapter", 2050, "library", "We meet on Tuesday. Read up to chapter nine.", feed=CLUB),
    Post("chapter-two", 2000, "ferryman", "I am on chapter two. It was a rough week.",
         replies_to="chapter"),
    Post("bell", 1900, "museum", "The ship's bell from the 1908 wreck goes on show on Sunday.",
         reactions=("harbour", "library")),
    Post("bell-again", 1800, "library", reposts="bell"),
    Post("fog", 1700, "harbour", "Fog until ten. You will hear the horn."),
    Post("porpoises", 1600, "ferryman", "Porpoises kept us company on the noon crossing.",
         reactions=("harbour", "museum", "bakery")),
    Post("moons", 1500, CELEBRITY, "Binoculars will show you four of Jupiter's moons. #NightSky",
         feed=TOPIC, reactions=STARGAZERS[:6]),
    Post("bench", 1400, READER, "The bench by the slipway gets the last of the sun.",
         reactions=("harbour", "gardener", "library")),
    Post("plums", 1250, "gardener", "I will bring plums on Saturday. Bring a bag.", feed=MARKET),
    Post("plum-tarts", 1200, "bakery", "Then we will bring plum tarts.", replies_to="plums"),
    Post("spring-tide", 1050, "harbour", "Spring tide at 18:12. Move your car off the slipway."),
    Post("maps", 900, "library", "The old harbour maps are scanned, and free to print."),
    Post("seedlings", 800, "gardener", "Spare leek seedlings are by the park gate."),
    Post("lamp", 700, "museum", "Does anyone know how to trim a brass signal lamp?"),
    Post("stall", 620, "bakery", "Our stall moves next to the fountain this week.", feed=MARKET),
    Post("open-night", 480, CELEBRITY, "Open night on Friday: the dome is yours from dusk.",
         reactions=(*STARGAZERS[:32], "library", "bakery")),
    Post("late-boat", 450, READER, "Will there be a late ferry for the islanders?",
         replies_to="open-night", reactions=("library",)),
    Post("ask-ferryman", 430, "harbour", "There can be, if the ferryman is willing.",
         replies_to="late-boat"),
    Post("willing", 410, "ferryman", "Half past eleven, and not a minute later.",
         replies_to="ask-ferryman", reactions=(READER, CELEBRITY)),
    Post("cocoa", 390, "bakery", "We will carry cocoa and buns up the hill.",
         replies_to="open-night", reactions=STARGAZERS[:4]),
    Post("red-torch", 370, CELEBRITY, "Thank you! Use a red torch on the path, please.",
         replies_to="cocoa"),
    Post("seal", 240, "harbour", "A seal is asleep on pontoon B. Please use pontoon C.",
         reactions=("bakery:love", "library", "ferryman", "museum", "gardener")),
    Post("last-crossing", 180, "ferryman", "Flat calm. A good day for a first crossing."),
    Post("cardamom", 110, "bakery", "We are trying cardamom buns. Tell us what you think."),
)  # fmt: skip
