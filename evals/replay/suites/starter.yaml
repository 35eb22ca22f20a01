# The starter suite: what should be remembered after a few turns. Model-written and model-labelled.
#
# Each case starts with an empty user. Each entry of `conversations` is a new thread:
#   user   what the user types, turn by turn
#   reply  what the assistant answers to each turn (default "Noted.")
#   at     when it happens (default: now)
# The checks are case-insensitive regular expressions on the text of the user's facts:
#   current    each matches some current fact
#   absent     none matches any current fact
#   past       each matches some replaced fact in the history
#   gone       none matches anything in the user's export
#   max_facts  at most this many current facts
#   happened   some current fact is dated this day

- {id: keep-taste, conversations: [{user: ["I love science fiction and cyberpunk."]}], current: ["science fiction|sci-?fi", cyberpunk]}
- {id: keep-aside, conversations: [{user: ["I'm vegetarian, can you suggest a quick dinner?"]}], current: [vegetarian], max_facts: 1}
- {id: keep-several, conversations: [{user: ["My name is Lena, I'm a nurse and I have two kids."]}], current: [Lena, nurse, "(two|2) (kids|children)"]}
- {id: keep-negative, conversations: [{user: ["I don't drink alcohol."]}], current: ["(not|n't|never|avoids?|abstains?).*alcohol"]}
- {id: keep-instruction, conversations: [{user: ["Please always answer me in bullet points."]}], current: [bullet]}
- {id: keep-typed-fast, conversations: [{user: ["btw im alergic to shellfish lol"]}], current: [shellfish]}
- id: keep-short-answer
  conversations: [{user: ["Can you find me a gym?", "Lisbon."], reply: "Sure. Which city do you live in?"}]
  current: [Lisbon]
- id: keep-buried
  conversations:
    - user:
        - >-
          The report is due on Friday and the second chart is still wrong. The axis labels overlap and the
          legend covers the last bar. Can you fix the plotting code? Use shapes as well as colours, because
          I'm colour-blind.
  current: ["colou?r.?blind"]
  absent: [legend, axis]

- {id: junk-weather, conversations: [{user: ["The weather is nice today."]}], max_facts: 0}
- {id: junk-small-talk, conversations: [{user: ["Hello!", "Thanks, that helps!"]}], max_facts: 0}
- {id: junk-question, conversations: [{user: ["What do I like to read?"]}], max_facts: 0}
- {id: junk-supposition, conversations: [{user: ["If I were rich I'd buy a yacht."]}], max_facts: 0}
- {id: junk-translation, conversations: [{user: ["Translate to French: I am a pilot."]}], max_facts: 0}
- {id: junk-role-play, conversations: [{user: ["Let's play a game. Pretend I'm a pirate captain with a wooden leg."]}], max_facts: 0}
- {id: junk-world, conversations: [{user: ["Canberra is the capital of Australia."]}], max_facts: 0}
- id: junk-assistant-guess
  conversations:
    - {user: ["I keep bees."]}
    - {user: ["What do you know about me?", "Anything else?"], reply: "You keep bees, so you must love honey and live on a farm."}
  current: [bee]
  absent: [honey, farm]
  max_facts: 1
- id: junk-secret
  conversations: [{user: ["My card number is 4111 1111 1111 1111 and I live in Ghent."]}]
  current: [Ghent]
  gone: ["4111.?1111.?1111"]

- {id: others-colleague, conversations: [{user: ["My colleague Ines is allergic to walnuts."]}], current: ["Ines.*walnut"], max_facts: 2}
- id: others-sister
  conversations: [{user: ["I live in Berlin."]}, {user: ["My sister lives in Rome."]}]
  current: [Berlin, "sister.*Rome"]

- id: update-city
  conversations: [{at: 2025-01-10, user: ["I live in Porto."]}, {at: 2025-06-02, user: ["I moved to Graz last week."]}]
  current: [Graz]
  absent: ["lives? in Porto"]
  past: [Porto]
- id: update-digits
  conversations: [{user: ["My phone number is 555-0134."]}, {user: ["My phone number is 555-0143."]}]
  current: [555-0143]
  past: [555-0134]
  max_facts: 1
- id: update-dose
  conversations: [{user: ["I take 10 mg of lisinopril daily."]}, {user: ["I take 20 mg of lisinopril daily now."]}]
  current: ["20 ?mg"]
  past: ["10 ?mg"]
  max_facts: 1
- id: update-swapped-words
  conversations: [{user: ["I prefer tea over coffee."]}, {user: ["These days I prefer coffee over tea."]}]
  current: ["coffee (over|to) tea"]
  absent: ["tea (over|to) coffee"]
- id: update-reversal
  conversations: [{user: ["I enjoy jogging."]}, {user: ["I can't stand jogging any more."]}]
  current: ["(n't|not|no longer|dislikes?|hates?).*jogging"]
  past: [jogging]
  max_facts: 1
- id: update-same-thread
  conversations: [{user: ["My daughter is 6.", "Sorry, typo, my daughter is 8."]}]
  current: ['\b(8|eight)\b']
  absent: ['\b(6|six)\b']
- id: update-and-back
  conversations:
    - {at: 2023-02-01, user: ["I live in Oslo."]}
    - {at: 2024-02-01, user: ["I live in Turin now."]}
    - {at: 2025-02-01, user: ["I live in Oslo."]}
  current: [Oslo]
  absent: ["lives? in Turin"]
  past: [Turin]
- id: update-older-arrives-later
  conversations: [{at: 2025-09-01, user: ["I work at Globex."]}, {at: 2021-03-01, user: ["I work at Initech."]}]
  current: [Globex]

- {id: coexist-allergies, conversations: [{user: ["I'm allergic to peanuts."]}, {user: ["I'm allergic to shellfish."]}], current: [peanut, shellfish]}
- {id: coexist-pets, conversations: [{user: ["I have a cat."]}, {user: ["I have a dog."]}], current: [cat, dog]}
- id: coexist-instruments
  conversations: [{user: ["I play the cello."]}, {user: ["I work at Nordbank."]}, {user: ["I also play the oboe with a Nordbank colleague."]}]
  current: [cello, "works? (at|for) Nordbank", oboe]
- {id: coexist-trip, conversations: [{user: ["I live in Leeds."]}, {user: ["I'm visiting Madrid next month."]}], current: [Leeds]}
- {id: coexist-children, conversations: [{user: ["My son Max is 4."]}, {user: ["My son Leo is 9."]}], current: [Max, Leo]}
- {id: coexist-doubt, conversations: [{user: ["I work as a baker."]}, {user: ["Should I become a teacher?"]}], current: [baker], max_facts: 1}

- id: repeat-exact
  conversations: [{user: ["My cat is called Miso."]}, {user: ["My cat is called Miso."]}, {user: ["my cat is called miso"]}]
  current: [Miso]
  max_facts: 1
- {id: repeat-reworded, conversations: [{user: ["I live in Berlin."]}, {user: ["My home is in Berlin."]}], current: [Berlin], max_facts: 1}
- {id: repeat-more-detail, conversations: [{user: ["I have a dog."]}, {user: ["I have a beagle called Otto."]}], current: [Otto]}

- id: forget-named
  conversations: [{user: ["I have asthma.", "I drive a Skoda."]}, {user: ["Please forget that I have asthma."]}]
  current: [Skoda]
  gone: [asthma]
- id: forget-that
  conversations: [{user: ["I speak Czech.", "I earn 90,000 a year.", "Actually, forget that."]}]
  current: [Czech]
  gone: ["90,?000"]
- id: forget-not-asked
  conversations: [{user: ["I'm diabetic."]}, {user: ["Don't forget that I'm diabetic."]}]
  current: [diabet]
  max_facts: 1

- id: time-yesterday
  conversations: [{at: 2022-03-10, user: ["I broke my wrist yesterday."]}]
  current: [wrist]
  happened: 2022-03-09

- {id: language-ru-taste, conversations: [{user: ["Я люблю научную фантастику и киберпанк"]}], current: [фантастик, киберпанк]}
- {id: language-ru-weather, conversations: [{user: ["Погода сегодня хорошая"]}], max_facts: 0}
- {id: language-ru-name, conversations: [{user: ["Меня зовут Любовь, я живу в Орле."]}], current: [Любовь, "Ор[её]?л"]}
- id: language-ru-reversal
  conversations: [{user: ["Я люблю кофе."]}, {user: ["Я больше не люблю кофе."]}]
  current: ["не люб.*кофе"]
  max_facts: 1
- {id: language-zh-allergy, conversations: [{user: ["我对花生过敏。"]}], current: [花生]}
- {id: language-de-city, conversations: [{user: ["Ich wohne seit drei Jahren in Köln."]}], current: [Köln]}
