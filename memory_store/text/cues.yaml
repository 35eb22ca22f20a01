# Words that tell a search what kind of thing is wanted. Entries are separated by commas, one language a line.
# A * stands for any ending. Case and Latin accents do not matter. A language that is missing here is still
# searched by meaning and by keywords.

# In a question: words about the conversation itself, which say nothing of its topic.
talk: >-
  talk*, discuss*, chat, chats, chatted, chatting, conversation*, session, sessions, spoke, speak, speaking, say, said,
  tell, told, mention*, ask, asked, remind, remember, recall, know, brought up, bring up, go over, went over, covered,
  walk me through, happened, please, anything, everything, something, again, kind of, kinds of, type of, types of,
  gesprochen, besprochen, geredet, gesagt, erzählt, erwähnt, unterhalten, gespräch*, erinner*, weißt, worüber, über,
  parlé, discuté, dit, souviens, rappelle*, sais, quoi, avons, avions,
  hablamos, hablado, dije, dijiste, conversación, recuerdas, sabes, sobre,
  parlato, detto, discusso, ricordi, sai, abbiamo, falamos, conversamos, disse, lembra*, sabe,
  besproken, gepraat, gezegd, weet, waarover, rozmawia*, mówi*, pamiętasz, wiesz, czym,
  говори*, обсужда*, обсуди*, разговар*, разговор*, сказал*, рассказ*, расскажи, упомина*, спрашива*, помнишь,
  напомни, знаешь, чём, обо, про, обговорю*, розмовля*, знаєш,
  聊了, 聊过, 聊, 讨论, 谈了, 谈过, 说了, 说过, 提到, 记得, 知道, 了解, 关于, 话题, 話しました, 話した, について, 知って

# In a question: grammar that languages.yaml leaves to be content, because it tells facts apart.
grammar: >-
  he, she, it, they, him, her, his, its, them, their, both, each, other, some, many, much, more, most, done, doing,
  having, being, during, through, throughout, across, into, over, than, then, up, out, get, gets, getting, might,
  different, various, specific, whose, whom, us, mir, mich, ihr, ihre, sein, seine, её, его, их, своего, свою

# In a question: the thread before this one.
last_time: >-
  last time, previous time, last conversation, previous conversation, last chat, previous chat, last session,
  previous session, last talk*, last spoke, last speak, last discuss*, left off, leave off, talk about last,
  talk about last time, discuss last, discuss last time, talk about earlier, discuss earlier, talk about before, discuss before,
  letzte* mal, zuletzt, dernière fois, última vez, vez pasada, ultima volta, volta scorsa, vorige keer, laatste keer,
  ostatnio, ostatnim razem, прошлый раз, последний раз, прошлом разговоре, минулого разу, 上次, 上一次, 前回

# In a question: what used to be true.
formerly: >-
  before, previous*, used to, use to, former*, earlier, my old, in the past, originally, back then, prior,
  früher*, vorher, zuvor, davor, avant, auparavant, ancien*, antes, anterior*, prima, precedent*, vroeger, eerder,
  wcześniej, poprzedni*, kiedyś, раньше, прежде, прежн*, ранее, до этого, предыдущ*, раніше,
  以前, 之前, 过去, 原来, 前は, 昔

# In a question: a time is the answer.
when: >-
  when, how long, what year, which year, what month, which month, what date, what day, which day,
  wann, wie lange, quand, cuándo, quando, wanneer, kiedy, когда, как долго, коли, 什么时候, 多久, いつ

# In a question: the assistant's side of the talk is wanted too.
answers: >-
  summar*, recap, overview, did you, you said, you told, you gave, you recommended, you suggested, you advised,
  you explained, you wrote, you mentioned, your advice, your answer, your suggestion*, your recommendation*,
  did we, zusammenfass*, hast du, haben wir, résum*, as tu, tu as, dijiste, recomendaste, riassum*, mi hai,
  você disse, samenvat*, podsumuj, итог*, резюм*, советовал*, посоветовал*, рекомендовал*, ты сказал*, ты говорил*,
  обсуждали, 总结, 你说, 你建议, 你推荐, まとめ

# In a question: it is about what happened, and is no request for something new.
past: >-
  did, have i, have we, haben wir, говорили, обсуждали, was, were, had, habe ich, hatte, war, ai je, était, fue, был, была, было, были, 过

# In a question: something named earlier in the thread.
refers_back: >-
  he, she, it, they, him, her, his, its, them, their, that, those, there, the other, what about, how about,
  er, ihr, ihre*, ihm, ihn, seine*, dort, il, elle, lui, ella, su, sus, eso, lei, suo, sua, ele, ela, dele, dela,
  hij, haar, jego, jej, он, она, они, его, её, их, ему, ей, него, неё, них, там, він, вона, її, його,
  他, 她, 它, 那, 彼, それ

# In a question about facts: words that half of all facts share.
liking: >-
  like, likes, love, loves, enjoy*, favourite, favorite, user, mag, gern*, liebe, lieblings*, aime, adore, gusta*,
  encanta*, piace*, gosto, adoro, hou, lubię, люблю, любит, нравится, нравятся, любим*, 喜欢, 好き

# In a message: it says when something happened.
dated: >-
  yesterday, today, tomorrow, tonight, ago, last, next, recently, week, weeks, weekend, month, months, year, years,
  monday, tuesday, wednesday, thursday, friday, saturday, sunday, january, february, march, april, june, july,
  august, september, october, november, december,
  gestern, heute, letzte*, nächste*, woche*, monat*, jahr*, hier, demain, semaine*, mois, ayer, hoy, semana*, mes,
  ieri, oggi, settiman*, ontem, hoje, gisteren, vandaag, wczoraj, dzisiaj,
  вчера, сегодня, завтра, назад, недавно, недел*, месяц*, год, года, году, вчора, 昨天, 今天, 明天, 上周, 去年, 昨日, 先週

# In a message: the speaker talks of themselves.
first_person: >-
  i, my, me, we, our, ich, mein*, wir, je, j, mon, mes, nous, yo, mi, mis, io, mio, mia, eu, meu, minha, ik, mijn,
  mój, moja, я, мой, моя, мои, меня, мне, мы, мій, 我, 私

# In a message: it is meant to hold from now on.
lasting: >-
  always, never, prefer*, from now on, immer, nie, niemals, bevorzug*, toujours, jamais, préfère, siempre, nunca,
  prefiero, sempre, prefiro, altijd, nooit, zawsze, nigdy, wolę, всегда, никогда, предпочита*, завжди, ніколи,
  总是, 从不, 更喜欢, いつも
