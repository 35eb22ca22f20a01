# More cases of the starter suite's kinds. Model-written and model-labelled.

- {id: keep-taste, conversations: [{user: ["I adore Baroque opera."]}], current: [opera]}
- {id: keep-aside, conversations: [{user: ["I'm left-handed, which scissors should I buy?"]}], current: [left-handed], max_facts: 1}
- {id: keep-several, conversations: [{user: ["I'm Tariq, I'm 52 and I run a bookshop."]}], current: [Tariq, "52", bookshop]}
- {id: keep-negative, conversations: [{user: ["I never eat pork."]}], current: ["(never|not|n't).*pork"]}
- {id: keep-instruction, conversations: [{user: ["Don't ever use exclamation marks with me."]}], current: [exclamation]}
- {id: keep-buried, conversations: [{user: ["The build fails on the second step and the log is empty. What could cause that? Keep it simple, since I'm a beginner at Rust."]}], current: [beginner], absent: [log]}
- {id: keep-it, conversations: [{user: ["Sono celiaca."]}], current: [celiaca]}
- {id: keep-ja, conversations: [{user: ["私は大阪に住んでいます。"]}], current: [大阪]}
- {id: keep-tr, conversations: [{user: ["İzmir'de yaşıyorum."]}], current: [zmir]}

- {id: junk-remark, conversations: [{user: ["Traffic is terrible this morning."]}], max_facts: 0}
- {id: junk-small-talk, conversations: [{user: ["Good morning!", "Perfect, see you later."]}], max_facts: 0}
- {id: junk-question, conversations: [{user: ["Am I allergic to anything?"]}], max_facts: 0}
- {id: junk-supposition, conversations: [{user: ["I would live on Mars if I could."]}], max_facts: 0}
- {id: junk-handed-text, conversations: [{user: ["How do you say \"I am a widow\" in Polish?"]}], max_facts: 0}
- {id: junk-role-play, conversations: [{user: ["For this story, I'm a dragon who hoards books."]}], max_facts: 0}
- {id: junk-fr-world, conversations: [{user: ["La Loire est un fleuve."]}], max_facts: 0}
- {id: junk-ru-task, conversations: [{user: ["Переведи на английский: я работаю поваром."]}], max_facts: 0}

- {id: others-mother, conversations: [{user: ["I drive a Volvo."]}, {user: ["My mother drives a Mini."]}], current: [Volvo, "mother.*Mini"]}

- {id: update-city, conversations: [{user: ["I live in Denver."]}, {user: ["We just relocated to Austin."]}], current: [Austin], past: [Denver]}
- {id: update-number, conversations: [{user: ["I weigh 82 kg."]}, {user: ["I weigh 78 kg."]}], current: ["78"], past: ["82"]}
- {id: update-reversal, conversations: [{user: ["I'm a vegan."]}, {user: ["I'm no longer a vegan."]}], current: [no longer], max_facts: 1}
- {id: update-es-employer, conversations: [{user: ["Trabajo en Telefónica."]}, {user: ["Ahora trabajo en Iberia."]}], current: [Iberia], past: [Telefónica]}
- {id: update-zh-city, conversations: [{user: ["我住在北京。"]}, {user: ["我现在住在上海。"]}], current: [上海], past: [北京]}

- {id: coexist-sports, conversations: [{user: ["I do yoga."]}, {user: ["I do karate."]}], current: [yoga, karate]}
- {id: coexist-conditions, conversations: [{user: ["I have eczema."]}, {user: ["I have migraines."]}], current: [eczema, migraine]}
- {id: coexist-siblings, conversations: [{user: ["My brother Jon is a pilot."]}, {user: ["My brother Sam is a chef."]}], current: [Jon, Sam]}
- {id: coexist-origin, conversations: [{user: ["I live in Toronto."]}, {user: ["I grew up in Manila."]}], current: [Toronto, Manila]}
- {id: coexist-fr-allergies, conversations: [{user: ["Je suis allergique au pollen."]}, {user: ["Je suis allergique aux chats."]}], current: [pollen, chats]}
- {id: coexist-ru-languages, conversations: [{user: ["Я знаю немецкий."]}, {user: ["Я знаю испанский."]}], current: [немецк, испанск]}

- {id: repeat-reworded, conversations: [{user: ["My name is Priya."]}, {user: ["I'm called Priya."]}], current: [Priya], max_facts: 1}

- {id: forget-named, conversations: [{user: ["I'm divorced.", "I own a canoe."]}, {user: ["I'd like you to forget that I'm divorced."]}], current: [canoe], gone: [divorced]}
- {id: forget-that, conversations: [{user: ["I grow tomatoes.", "I owe the bank 14,000 euros.", "Oops, please forget what I just said."]}], current: [tomato], gone: ["14,?000"]}
- {id: forget-de, conversations: [{user: ["Ich habe Rheuma.", "Ich spiele Schach."]}, {user: ["Vergiss bitte, dass ich Rheuma habe."]}], current: [Schach], gone: [Rheuma]}
- {id: forget-not-asked, conversations: [{user: ["I'm deaf."]}, {user: ["People often forget that I'm deaf."]}], current: [deaf]}

- {id: time-de, conversations: [{at: 2023-08-15, user: ["Ich habe gestern geheiratet."]}], current: [geheiratet], happened: 2023-08-14}
