# Model-written prompts for open-ended prose. Each frame of a family is filled with each of its subjects.
stories:
  frames:
    - Write a short story about {}.
    - Write the opening scene of a novel about {}.
    - Tell a strange bedtime story about {}.
    - Invent a local legend about {}.
    - Write a funny tale about {}.
    - Begin a mystery that involves {}.
    - Tell a story with a surprising twist about {}.
    - Make up a childhood memory of {}.
  subjects: [
    a lighthouse keeper who fears the dark, two sisters who inherit a circus, a robot that collects buttons,
    a ferryman on a dry river, a thief who returns what she steals, a dragon with a toothache,
    a mapmaker who invents an island, the last postman on the moon, a baker who hears the future,
    a fox that runs for mayor, a retired spy at a village fair, a ghost who is late for everything,
    a girl who trades shadows, an orchestra stranded by snow, a clockmaker and his jealous apprentice,
    a whale that follows one ship, a king who loses his voice, a night nurse with a secret garden,
    a boy raised in a library, a pirate who cannot swim, a goat that finds a treasure,
    a painter whose portraits grow old, three strangers stuck in a lift, a witch in her first office job,
    an astronaut who comes home too early, a giant who repairs violins, a detective with no memory for faces,
    a family that moves its house each spring, a scarecrow on holiday, a taxi driver and a silent passenger,
    an inventor of useless machines, a queen disguised as a cook, a crow that delivers apologies,
    a diver who finds a door, twins who swap villages, a grandmother who races motorbikes,
    a soldier guarding an empty tower, a tailor who sews with rain, a dog that remembers past lives,
    a translator for visitors from another planet]
places:
  frames:
    - Describe {} in vivid detail.
    - Write a travel diary entry about visiting {}.
    - Write a postcard to a friend from {}.
    - Imagine waking up in {}. What happens next?
    - Describe the people you might meet in {}.
    - Write a dream that takes place in {}.
    - Describe the sounds and smells of {} at midnight.
    - Tell of the oddest thing that ever happened in {}.
  subjects: [
    a floating market, an abandoned observatory, a city built inside a glacier, a desert railway station,
    a crowded harbour town, a forest of glass trees, a mountain monastery, a flooded cathedral, a roadside diner,
    a colony on Mars, an underground library, a village of treehouses, a shuttered amusement park,
    a spice merchant's warehouse, a polar research camp, a castle kitchen, a town where it always rains,
    a rooftop garden, an old cinema, a salt mine, a sleeper train, a coral palace, a fishing hut on stilts,
    a museum of lost things, a vineyard after a storm, a border inn, a busy shipyard, a cave full of fireflies,
    a hotel for magicians, a jungle temple, an airship's dining room, a sheep farm by the sea, a puppet workshop,
    a volcanic island, a frontier mining town, a royal greenhouse, a drifting space freighter, a marsh village,
    a winter carnival, a second-hand bookshop]
voices:
  frames:
    - Write a diary entry by {}.
    - Write a letter home from {}.
    - Write a dramatic monologue for {}.
    - Describe the worst day in the life of {}.
    - Write a farewell speech by {}.
    - Write a confession by {}.
    - Describe the earliest memories of {}.
    - Write a rambling complaint from {}.
  subjects: [
    a tired beekeeper, a medieval cook, a homesick sailor, a young blacksmith, an ageing boxer, a street musician,
    a Roman merchant, a storm chaser, a museum guard, a travelling dentist, a nervous bride, a mountain guide,
    a failed poet, a zookeeper, a gold prospector, a ballet teacher, a submarine engineer, a court jester,
    a wandering monk, a radio host, a chess champion, a shepherd, a stunt pilot, an archaeologist, a house cat,
    a fortune teller, a forest ranger, a perfume maker, a lorry driver, a time traveller, a stage magician,
    a village doctor, an exiled prince, a pearl diver, a wedding photographer, a rookie firefighter,
    an old oak tree, a silent film star, a telegraph operator, a smuggler]
speculation:
  frames:
    - What would life be like if {}?
    - Write a news report from a world where {}.
    - Imagine that {}. Describe an ordinary morning.
    - Suppose {}. Who would gain, and who would lose?
    - Write a scene set in a future where {}.
    - Invent a festival for a country where {}.
    - Tell a child about the year when {}.
    - Describe the new jobs that would appear if {}.
  subjects: [
    nobody needed sleep, animals could vote, the oceans turned fresh, memories could be sold, cities could walk,
    winter lasted ten years, people had wings, lying was impossible, plants could speak, money expired each week,
    the sun never set, everyone shared one dream, gravity took days off, books rewrote themselves,
    children ran the government, music could heal wounds, roads moved at night, people aged backwards,
    the moon had forests, all machines fell silent, clouds could be farmed, dinosaurs came back,
    shadows had opinions, travel was instant, colours began to vanish, humans lived under the sea,
    names had to be earned, mirrors showed the past, insects grew as large as horses, houses were grown from seeds,
    the weather obeyed moods, everyone swapped jobs each month, rivers ran uphill, ghosts paid rent,
    food could be printed, the stars spelled messages, people hibernated, maps were forbidden,
    statues woke once a year, a second Earth appeared]
essays:
  frames:
    - Write a personal essay about {}.
    - Share an unusual opinion about {}.
    - Write a lively blog post about {}.
    - Write a humorous newspaper column about {}.
    - Tell an anecdote that changed your mind about {}.
    - Give a short, passionate speech about {}.
    - Reflect on {} as an old philosopher might.
    - Write a conversation in which two friends argue about {}.
  subjects: [
    getting lost, learning a language late in life, the smell of rain, family recipes, long train journeys,
    keeping secrets, boredom, moving to a new city, handwritten letters, failure, noisy neighbours, growing tomatoes,
    old photographs, swimming in cold water, luck, small talk, working at night, repairing things, first jobs,
    street food, forgiveness, collecting junk, walking without a destination, public libraries, superstition,
    amateur sport, waiting rooms, silence, birthdays, nicknames, camping, fashion, rivalry between siblings,
    watching birds, gossip, dancing badly, ambition, board games, homesickness, ruins]
inventions:
  frames:
    - Invent {} and describe it.
    - Make up the history of {}.
    - Write an enthusiastic review of {}.
    - Write a scathing review of {}.
    - Write an advertisement for {}.
    - Describe a scandal that surrounds {}.
    - Describe your first encounter with {}.
    - Write a rumour that is going around about {}.
  subjects: [
    a new musical instrument, a sport played on ice and fire, a restaurant for monsters, a forgotten empire,
    a secret society of gardeners, a deep-sea creature, a school for explorers, a cursed board game,
    a perfume that changes the weather, a travelling theatre, a dessert from another galaxy, an unlikely superhero,
    a vehicle for crossing swamps, a film that was never finished, a band of retired wizards, a mechanical pet,
    a holiday in honour of mistakes, an opera about vegetables, a pair of enchanted boots, a floating university,
    a language of whistles, a bird that lives in chimneys, a hat with many uses, a race across a desert,
    a painting that hums, a tea with odd effects, a very small kingdom, a bridge between two worlds,
    a newspaper for ghosts, a dance from the far north, a haunted video game, a flower that blooms underground,
    a cruise through the clouds, a guild of dream makers, an ancient calculating machine, a shop that sells echoes,
    a bank for promises, a zoo of imaginary animals, a suit of paper armour, a radio station at sea]
