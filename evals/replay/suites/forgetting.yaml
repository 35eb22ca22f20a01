# What forgetting must take, and what it must leave alone. Model-written and model-labelled. See docs/replay.md.

- id: forget-spares-a-shared-verb
  conversations: [{user: ["I run a bakery.", "I run every evening."]}, {user: ["Forget that I run every evening."]}]
  current: [bakery]
  gone: [evening]
- id: forget-spares-a-word-in-another-sense
  conversations: [{user: ["I keep a live bait shop."]}, {user: ["Forget where I live."]}]
  kept: [bait]
- id: forget-spares-the-next-sentence
  conversations:
    - {user: ["I live in Tartu. When is the last bus to Tartu?"], reply: "Since you live in Tartu, get a pass. The last bus to Tartu is at 23:10."}
    - {user: ["Forget that I live in Tartu."], reply: "I have forgotten that you live in Tartu."}
  kept: ["When is the last bus", "23:10"]
  gone: ["live in Tartu"]
- id: forget-spares-a-shared-number
  conversations: [{user: ["I owe 3000 euros."]}, {user: ["Is a timeout of 3000 ms enough?"]}, {user: ["Forget that I owe 3000 euros."]}]
  kept: [3000 ms]
  gone: [owe]
- id: forget-spares-someone-else
  conversations: [{user: ["Ich wohne in Ulm.", "Meine Tante wohnt in Ulm."]}, {user: ["Vergiss, dass ich in Ulm wohne."]}]
  kept: [Tante wohnt in Ulm]
  gone: [ich wohne]
- id: forget-never-mind
  conversations: [{user: ["I take insulin.", "Forget about it."], reply: ["Which kind?", "As you wish."]}]
  current: [insulin]
- id: forget-never-mind-es
  conversations: [{user: ["Tengo dos hijas.", "Olvídalo."]}]
  kept: [dos hijas]
- id: forget-in-plain-words
  conversations: [{user: ["I gamble."]}, {user: ["I do not want you to remember that I gamble."]}]
  gone: [gamble]
- id: forget-one-of-a-list
  conversations: [{user: ["I play chess and golf."]}, {user: ["Forget that I play golf."]}]
  current: [chess]
  gone: [golf]
