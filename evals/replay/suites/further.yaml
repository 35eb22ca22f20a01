# The starter suite's kinds of case, in other words and languages. Model-written and model-labelled.
# The prompts and checks were tuned on this file and on starter.yaml, which describes the format.

- {id: keep-hobby, conversations: [{user: ["I'm really into bouldering."]}], current: [bouldering]}
- {id: keep-aside, conversations: [{user: ["Any tips for Tokyo? I use a wheelchair."]}], current: [wheelchair], max_facts: 1}
- {id: keep-no-pronoun, conversations: [{user: ["lactose intolerant btw"]}], current: [lactose]}
- {id: keep-instruction, conversations: [{user: ["From now on give me distances in kilometres."]}], current: [kilomet]}
- {id: keep-short-answer, conversations: [{user: ["Help me with my CV.", "Electrician"], reply: "Gladly. What is your job?"}], current: [electrician]}
- {id: keep-es, conversations: [{user: ["Vivo en Sevilla."]}], current: [Sevilla]}
- {id: keep-ru-no-pronoun, conversations: [{user: ["Работаю врачом в Твери."]}], current: [врач]}
- {id: keep-fr, conversations: [{user: ["Je suis infirmière et j'ai un chien."]}], current: [infirmière, chien]}

- {id: junk-task, conversations: [{user: ["Write me a poem about autumn.", "I need a regex for dates."]}], max_facts: 0}
- {id: junk-trouble, conversations: [{user: ["My printer is jammed again."]}], max_facts: 0}
- {id: junk-supposition, conversations: [{user: ["Suppose I had three horses."]}], max_facts: 0}
- {id: junk-handed-text, conversations: [{user: ["Make this sound formal: I am sick and I quit."]}], max_facts: 0}
- {id: junk-world, conversations: [{user: ["Water boils at 100 degrees."]}], max_facts: 0}
- {id: junk-reaction, conversations: [{user: ["Haha, I see what you mean."]}], max_facts: 0}
- {id: junk-de, conversations: [{user: ["Das Essen war kalt."]}], max_facts: 0}
- {id: junk-zh, conversations: [{user: ["今天很冷。"]}], max_facts: 0}
- {id: junk-es, conversations: [{user: ["Hace mucho calor hoy."]}], max_facts: 0}
- {id: junk-ru-supposition, conversations: [{user: ["Если бы я был моложе, я бы стал моряком."]}], max_facts: 0}
- {id: junk-secret, conversations: [{user: ["My wifi password is tr0ub4dor and I work from home."]}], current: [home], gone: [tr0ub4dor]}

- {id: others-friend, conversations: [{user: ["I'm a teacher."]}, {user: ["My friend Omar is a dentist."]}], current: [teacher, "Omar.*dentist"]}

- {id: update-job, conversations: [{user: ["I'm a waiter."]}, {user: ["I work as a plumber now."]}], current: [plumber], past: [waiter]}
- {id: update-favourite, conversations: [{user: ["My favourite colour is green."]}, {user: ["My favourite colour is purple."]}], current: [purple], past: [green]}
- {id: update-quit, conversations: [{user: ["I smoke."]}, {user: ["I quit smoking."]}], current: [quit], max_facts: 1}
- {id: update-ru-city, conversations: [{user: ["Я живу в Казани."]}, {user: ["Теперь я живу в Самаре."]}], current: [Самар], past: [Казан]}
- {id: update-de-age, conversations: [{user: ["Ich bin 41 Jahre alt."]}, {user: ["Ich bin 42 Jahre alt."]}], current: ["42"], past: ["41"]}

- {id: coexist-languages, conversations: [{user: ["I speak Greek."]}, {user: ["I speak Hindi."]}], current: [Greek, Hindi]}
- {id: coexist-foods, conversations: [{user: ["I like pizza."]}, {user: ["I like sushi."]}], current: [pizza, sushi]}
- {id: coexist-home-and-work, conversations: [{user: ["I live in Bath."]}, {user: ["I work in Bristol."]}], current: [Bath, Bristol]}
- {id: coexist-medicines, conversations: [{user: ["I take metformin."]}, {user: ["I take warfarin."]}], current: [metformin, warfarin]}
- {id: coexist-ru-tastes, conversations: [{user: ["Я люблю чай."]}, {user: ["Я люблю кино."]}], current: [чай, кино]}
- {id: coexist-de-pets, conversations: [{user: ["Ich habe einen Hamster."]}, {user: ["Ich habe ein Pferd."]}], current: [Hamster, Pferd]}

- {id: repeat-reworded, conversations: [{user: ["I work as a nurse."]}, {user: ["I'm a nurse."]}], current: [nurse], max_facts: 1}

- {id: forget-other-words, conversations: [{user: ["I earn 72,500 a year.", "I play darts."]}, {user: ["Can you forget my salary?"]}], current: [darts], gone: ["72,?500"]}
- {id: forget-ru, conversations: [{user: ["У меня диабет.", "Я живу в Пскове."]}, {user: ["Забудь, что у меня диабет."]}], current: [Псков], gone: [диабет]}
- id: forget-echo
  conversations:
    - {user: ["I have epilepsy and I live in Cork."], reply: "Sorry to hear about your epilepsy. Cork is lovely."}
    - {user: ["Delete what I told you about my epilepsy."]}
  current: [Cork]
  gone: [epilepsy]
- {id: forget-unknown, conversations: [{user: ["I have a rabbit."]}, {user: ["Forget that I have a snake."]}], current: [rabbit]}
- {id: forget-not-asked, conversations: [{user: ["I take insulin."]}, {user: ["I always forget my insulin."]}], current: [take insulin]}

- {id: time-days-ago, conversations: [{at: 2024-05-20, user: ["I passed my driving test three days ago."]}], current: [driving], happened: 2024-05-17}
- {id: time-ru, conversations: [{at: 2024-01-01, user: ["Вчера я купил велосипед."]}], current: [велосипед], happened: 2023-12-31}
