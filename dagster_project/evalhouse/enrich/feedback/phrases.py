"""The English phrases that show a reaction to an answer.

They are RE2 patterns over lower-case text without apostrophes. Most name the answer or the agent
("that is wrong", "you said"), since customers also complain of parcels, which is no feedback.
"""

from typing import NamedTuple


class Phrases(NamedTuple):
    """`strength` ranks the evidence from 0 to 1. It is not a probability."""

    signal: str
    strength: float
    pattern: str


def _any(*patterns: str) -> str:
    return "|".join(patterns)


_START = r"(?:^\W*|[.!?]\s+)"
_END = r"\s*(?:[.!?,;]|$)"
_VERY = r"(?:(?:still|just|all|so|very|really|completely|totally|simply|absolutely|also|kinda) )*"
_THAT_IS = rf"\b(?:thats|(?:that|this) (?:is|was)|(?:these|those) are) {_VERY}"
_THAT_IS_NOT = (
    rf"(?:{_THAT_IS}not|\b(?:that|this) {_VERY}(?:isnt|wasnt|cant be)) (?:quite |at all )?"
)
_YOU_ARE = rf"\b(?:youre|you are|you were|ur) {_VERY}"
_YOU_DID_NOT = r"\byou (?:still )?(?:didnt|did not|dont|do not|havent|have not|never) (?:even )?"
_ANSWER = r"(?:answers?|responses?|repl(?:y|ies)|results?|information|info|summary|grammar)"
_BAD = (
    r"(?:wrong|incorrect|false|inaccurate|useless|unhelpful|irrelevant|nonsense|gibberish|"
    r"garbage|rubbish|stupid|pointless|outdated|out of date|made up|a lie)"
)
_PERSON = (
    r"(?:(?:a|an|the|your|some) )?(?:(?:real|live|actual|human|customer service|support) )*"
    r"(?:human|person|agent|representative|rep|operator|manager|supervisor|someone|somebody)\b"
)

_COMPLAINT = _any(
    r"\b(?:not|isnt|wasnt) (?:\w+ )?what i (?:\w+ )?(?:ask|want|meant|need|said|request|"
    r"looking)\w*",
    r"\b(?:not|isnt|wasnt) my question\b",
    rf"{_THAT_IS}(?:the )?{_BAD}\b",
    rf"{_THAT_IS_NOT}(?:right|correct|true|accurate|helpful|helping|useful|relevant|it{_END})",
    rf"{_THAT_IS_NOT}(?:the (?:right|correct|one)|my (?:name|order|account|address|booking))\b",
    rf"{_START}(?:(?:no|nope)\W+)?(?:its |it is )?{_VERY}(?:{_BAD}|not (?:right|correct|true|"
    rf"quite|helpful)|liar)(?: again| answer)?{_END}",
    rf"\b(?:your|that|this|the) {_ANSWER} (?:is|are|was|were) {_VERY}(?:{_BAD}|bad|terrible|"
    r"strange|not (?:right|correct|helpful))",
    r"\b(?:wrong|incorrect|useless|terrible|bad|unhelpful) (?:answer|response|reply|bot)\b",
    rf"{_YOU_ARE}(?:being )?(?:{_BAD}|mistaken|lying|dumb|terrible|no help|repeating|"
    r"not (?:listening|helping|helpful|answering|understanding|making))",
    rf"{_YOU_DID_NOT}(?:answer|understand|listen|read|help|fix|do what)",
    r"\byou(?:ve| have)? (?:just |completely |totally )?(?:misunderstood|misread|ignored|"
    r"contradict|messed|screwed|made (?:a mistake|that up|it up)|got (?:it|that|this) "
    r"(?:all )?wrong|missed (?:the|my) point|keep (?:saying|repeating|giving|asking))",
    r"\byou(?:ve| have)? (?:just )?\w+ (?:me |up |to |it to )?the wrong\b",
    r"\b(?:that|this|it) (?:still )?(?:doesnt|does not|didnt|did not) (?:really )?(?:answer|"
    r"help|make (?:any )?sense)",
    r"\b(?:that|this) (?:still )?(?:doesnt|does not|didnt|did not) (?:work|fix|solve)(?: it|"
    r" either| at all| anything| (?:the|my) \w+)?" + _END,
    rf"{_THAT_IS_NOT}working{_END}",
    r"^\W*(?:no\W+)?(?:wrong \w+|it (?:still )?(?:didnt|did not|doesnt|does not) "
    r"work)\s*(?:[.!]|$)",
    rf"\b(?:not (?:happy|satisfied)|unhappy|disappointed) with (?:your|that|this) {_ANSWER}",
    r"\bstill (?:wrong|incorrect|(?:doesnt|does not|not) work)",
    r"\b(?:makes? no sense|thanks for nothing|waste of (?:my )?time|talking nonsense|shut up|"
    r"wtf)\b",
    r"\bi (?:didnt|did not|never) (?:ask|say|said|tell you|told you)\w*\b",
    r"\bi(?:ve| have)? (?:already|just) (?:told you|said|gave you|given you)\b",
    r"\bwhat (?:on earth |the \w+ )?are you (?:talking|on) about\b",
    r"\bare you (?:even listening|stupid|broken|kidding)\b",
)

# Bafflement and impatience: less certain than a complaint in so many words.
_DOUBT = _any(
    r"^\W*(?:(?:um+|uh+|wait|sorry)\W+)?(?:what|huh|wut|eh|excuse me)(?:\W*$|\?)",
    r"^\s*\?+\s*$",
    r"^\W*(?:the|and|so|a) (?:\w+ )?what\W*$",
    r"\bwhat do you mean\b",
    r"\b(?:but you (?:just )?(?:said|told me)|you (?:just|already) (?:said|asked|told me)|"
    r"i thought you said)\b",
    r"\byou(?:re| are)? (?:tak(?:e|es|ing)|took|think) (?:you )?(?:too?|so|a) long\b",
    rf"{_YOU_ARE}(?:(?:talking|being|acting) )?(?:strange|weird|rude|lame|boring|crazy|confus|"
    r"annoying|not (?:a |very |much )*(?:good|smart|fun))",
    rf"{_THAT_IS}(?:ridiculous|unacceptable|confusing|rude|random)\b",
    r"\b(?:nonsense|random (?:facts|things|stuff)|not this again|enough about|stop (?:saying|"
    r"talking|repeating|asking))\b",
    r"\b(?:change the (?:subject|topic)|(?:dont|do not) want to talk about|"
    r"what does that have to do)\b",
    rf"^\W*(?:no\W+)?i (?:didnt|did not){_END}",
    r"^\W*no\W+(?:youre|you are|you did|you do|thats|that is|that was) ?(?:not|nt)\b",
    rf"^\W*(?:no\W+)(?:its not|it is not|it isnt|it wasnt|it doesnt|theyre not){_END}",
    rf"{_START}(?:but )?(?:thats|that is) not (?:a|an|how|what|who|where|my|the|even)\b",
    r"\b(?:answer (?:my|the) question|i (?:just )?asked (?:you|what|if|who|where|how|about))\b",
    r"\b(?:(?:were|we are|im|i am|i was) (?:not )?talking about|supposed to mean)\b",
    r"\bwhy (?:do|did|are|would) you (?:keep|say|saying|repeat\w*|lie|lying|tell me)\b",
    r"\byou (?:dont|do not|arent) (?:mak\w+ (?:any |much )?sense|know (?:what|anything)|"
    r"seem to (?:understand|know))",
    r"\b(?:are you (?:drunk|high|crazy|dumb|serious|confused|ok|okay)|you (?:suck|lied|crazy|"
    r"idiot))\b",
    r"\b(?:youre confused|you (?:are|seem|sound) confused|(?:im|i am) (?:so |very )?(?:confused|"
    r"lost)\W*$)",
    r"\b(?:(?:finish|complete) (?:your|the) (?:sentence|thought|saying)|talk about (?:something|"
    r"anything) (?:else|besides))",
    r"^\W*(?:who|what)(?:s| is| are) (?:that|they|he|she|it)\W*$",
    r"^\W*(?:whatever|ugh|i dont care(?: anymore)?)\W*$",
    r"^\W*i (?:dont|do not) (?:understand|follow|get it)(?: you| that| what you\b.*)?\W*$",
)

_CORRECTION = _any(
    r"\bthe (?:correct|right|actual) (?:\w+ ){1,2}(?:is|was|are|should be)\b",
    r"\bi (?:said|asked (?:you )?(?:for|about|to))(?: \S+){1,6}, not \S",
    r"\bhere(?:s| is| are) the (?:correct|corrected|right|actual)\b",
    rf"{_START}(?:(?:no|nope)\W+i (?:said|meant|asked for|wanted)|i (?:said|meant)|correction:)",
    r"^\W*(?:no|nope|actually)\W+(?:actually\W+)?(?:it|that|(?:my|the)(?: \w+){1,2}) "
    r"should (?:be|have been|say|read)\b",
    r"^\W*(?:no|nope|actually)\W+(?:actually\W+)?(?:its|it (?:is|was)|(?:my|"
    r"the)(?: \w+){1,2} (?:is|was)) (?:actually )?\S*[\d@<\[]\S*",
    r"\b(?:is|its|was|be|are) (?:actually )?\S*\d\S*(?: \w+){0,2},? (?:and )?not (?:\w+ )?\S*\d",
    r"^\W*(?:no|nope|actually)\W+(?:its|it (?:is|was)|(?:my|the)(?: \w+){1,2} (?:is|"
    r"was))(?: \S+){1,4}, not \S",
)

_ESCALATION = _any(
    rf"\b(?:speak|talk|chat|speaking|talking) (?:to|with) {_PERSON}",
    r"\b(?:(?:transfer|connect|put|pass|hand|forward) (?:me|this|us)|transferred|connected) "
    rf"(?:through |over )?(?:to|with) {_PERSON}",
    r"\b(?:get me|give me|i (?:want|need|demand)|id like|can i (?:get|have)) (?:a|an|your) "
    r"(?:(?:real|live|actual) \w+|human|manager|supervisor|representative|operator|agent)\b",
    rf"{_START}(?:a )?(?:real |live |human )?(?:human|person|agent|representative|"
    r"operator)(?:,? please| now)?[.!]*$",
    r"\b(?:(?:please|you|to) escalate|escalate (?:this|it|my)|be escalated)\b",
)

_REFORMULATION = _any(
    r"\b(?:let me (?:rephrase|try again|ask again|put it (?:another|differently))|ill ask again)",
    r"\b(?:to rephrase|what i meant? (?:is|was)|my question (?:is|was) about|as i (?:said|"
    r"asked))\b",
)

_THANKS = _any(
    r"\b(?:thanks|thank you|thx|much appreciated|that (?:helps|helped|worked|did it))\b",
    rf"{_THAT_IS}(?:helpful|perfect|exactly what)\b",
)

BUILT_IN = (
    Phrases("complaint", 0.9, _COMPLAINT),
    Phrases("complaint", 0.5, _DOUBT),
    Phrases("correction", 0.8, _CORRECTION),
    Phrases("escalation", 0.9, _ESCALATION),
    Phrases("reformulation", 0.7, _REFORMULATION),
    Phrases("thanks", 0.7, _THANKS),
)

# These hold the words of a signal and mean something else, so they are cut out first.
LOOK_ALIKES = _any(
    r"\bno,? (?:thanks|thank you)\b",
    r"\bthanks? (?:you )?(?:anyway|to\b)",
    r"\bnot (?:a|an) (?:problem|issue|big deal|bad)\b",
    r"\b(?:dont|do not|no|not|never|without) (?:\w+ ){0,3}(?:speak|talk|chat|transfer|connect|"
    r"escalat)\w* (?:me |this )?(?:(?:to|with) " + _PERSON + ")?",
    r"\b(?:if|whether|unless|in case) (?:that|this|it)s?\b[^.,!?]*",
    r"\b(?:am i|i was|i am|im|ill|i will|i already|i just) (?:speak|talk|chat)\w* (?:to|with)\b",
    r"\b(?:sorry|oops|my (?:bad|mistake)|apologies)\W+i (?:meant|said|didnt|did not)[^.!?]*",
)

# This contradicts a statement, but merely answers a question or an offer.
DENIAL = r"^\W*(?:no|nope|nah|not really)\W*$"
INVITATION = r"(?i)\?|\b(?:let me know|confirm|if you|would you|yes)\b"

# A message that opens like this goes on with the conversation, whatever words it repeats.
ASSENT = r"^\W*(?:yes|yeah|yep|ok|okay|sure|great|thank|perfect|alright|also|and|now|i agree)"

COMMON_WORDS = (
    *("about", "and", "any", "are", "but", "can", "could", "did", "does", "for", "from", "get"),
    *("has", "have", "how", "like", "need", "nope", "not", "please", "should", "tell", "that"),
    *("the", "there", "this", "want", "was", "were", "what", "what's", "when", "where", "which"),
    *("who", "why", "will", "with", "would", "you", "your"),
)

# Tools that pass the conversation to a person.
HANDOFF_TOOLS = (
    r"(?i)escalat|(?:transfer|hand_?off|hand_?over|connect).*(?:human|person|operator|live)"
)
