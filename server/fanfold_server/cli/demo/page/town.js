// The sample's accounts and feeds. The API lists no users, since an app knows its own.

export const ACCOUNTS = [
  "reader",
  "bakery",
  "harbour",
  "library",
  "observatory",
  "ferryman",
  "gardener",
  "museum",
];

export const FEEDS = ["book-club", "market-day", "#nightsky"];

// What each account says when the visitor asks for a new post.
export const NEWS = {
  reader: ["One more chapter, and then bed.", "I walked to the end of the pier and back."],
  bakery: ["Cheese scones, still warm.", "The last six baguettes are half price."],
  harbour: ["The wind is backing to the south-west.", "A tall ship is due on the evening tide."],
  library: ["New on the shelves: a history of knots.", "Story hour starts in ten minutes."],
  observatory: ["The clouds are clearing from the west.", "A large sunspot has come into view."],
  ferryman: ["Casting off in five minutes.", "Someone left a blue scarf on board."],
  gardener: ["The first snowdrops are up.", "The pond has frogspawn."],
  museum: ["The model lifeboat has its oars again.", "Entry is free this afternoon."],
};

export const REPLIES = ["Good to know, thank you.", "I will pass that on.", "Tell us more!"];
