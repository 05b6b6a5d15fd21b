"""The words of a request to resume, by what they express. "|" separates the phrases of a list.

Phrases are in the form that `resume` gives a prompt: lower case, simplified Chinese, no "is", and
nothing after an apostrophe, so that "what's left" is "what left".
"""

GO_ON = (
    "continue|continuing|cont|resume|resuming|proceed|go on|going on with|carry on|carrying on|"
    "keep going|keep at|keep working|keep on|keep moving|keep it going|keep pushing|press on|"
    "push on|crack on|get on with|onward|onwards|pick up|picking up|pick back up|pick it up|"
    "pick this up|pick that up|pick things up|pick it back|pick this back|pick things back|back to|"
    "back into|back at|back on|back in|take over|take it from|as we were|jixu|"
    "继续|接着|接上|续上|接下去|往下|回到|接手|接力|开工|复工|走起|再续|做下去|干下去"
)
FINISH = (
    "finish|finishing|finished|complete|completed|wrap up|wrap it up|wrap this up|close out|tie up|"
    "finish off|see it through|"
    "做完|弄完|搞完|写完|干完|改完|完成|收尾|收个尾|搞定|补完|做好|弄好|搞好|完事|办完|收掉|做掉|"
    "弄掉"
)
LEFT = (
    "left|remains|remain|remaining|the rest|leftover|leftovers|unfinished|incomplete|undone|"
    "outstanding|what pending|anything pending|still open|open items|open tasks|open threads|"
    "anything open|what open|still need|still needs|still have to|still to|still missing|"
    "to be done|loose ends|half done|halfway|midway|partway|not done|in flight|wip|the todo list|"
    "our todo|my todo|our todos|my todos|what todo|any todos|to do list|on my plate|on our plate|"
    "what next|up next|next up|next step|next steps|next task|next thing|next item|do next|"
    "what now|now what|the plan|our plan|the agenda|should i|should we|shall we|supposed to|"
    "hanging|dangling|backlog|was next|comes next|next for|tackle next|work on next|about to|"
    "not finished|not yet|to do today|what still|what done|what been done|"
    "还差|还剩|剩下|剩余|余下|剩啥|剩什么|剩的|还缺|没做|没完|未完|没弄|没搞|没写|没干|没改|没处理|"
    "一半|半截|半成品|遗留|尾巴|烂摊子|下一步|接下来|后续|待办|要做|要干|要弄|该做|该干|还有什么|"
    "还有啥|还有哪些|什么计划|啥计划|什么安排|啥安排|计划是|按计划|未完成|没完成|没来得及|没收|"
    "从哪开始|从哪儿开始|从哪里开始|待处理|悬着|欠着"
)
STATUS = (
    "status|progress|state of|current state|what state|where are we|where we are|where we at|"
    "where we|where am i|where i am|where are things|we stand|things stand|it stand|how far|"
    "how are we doing|the latest|sitrep|standup|how things|where things|state we|"
    "进度|进展|怎么样了|咋样了|如何了|啥情况|什么情况|啥状态|什么状态|现状|哪一步|哪步|什么阶段|"
    "什么程度|啥程度|啥样了|的怎样|得怎样"
)
# Beside "where" or "from", these name the point at which work stopped.
STOPPED = (
    "left off|leave off|leave it|left it|leave things|left things|leave this|stop|stopped|stopping|"
    "get to|got to|get up to|got up to|we get|i get|end|ended|pause|paused|interrupted|break off|"
    "broke off|were we|was i|we were|i was|were you|you were|gotten to|we gotten|we reach|we at|"
    "halted|we finish"
)
WHERE_STOPPED = (
    "catch me up|catch up|fill me in|up to speed|me up to date|handoff|hand off|handover|"
    "in the middle of|brief me|get me oriented|"
    "到哪|停在|停哪|停的地方|停下的地方|断的地方|断掉的地方|中断|打断|哪儿断|哪断|书接上|交接|"
    "接上次|接上回|接昨天|从上次|从昨天|断点处"
)
RECAP = "recap|refresh my memory|jog my memory|回顾|回忆|复盘"
# These ask for a recap only if they are said of us, or of an earlier time.
SUMMARY = (
    "summarize|summarise|summary|remind me|update me|happened|going on|context|restore|recover|"
    "总结|恢复|梳理|汇报|上下文"
)
ASKING = "what|whatever|which|anything|last thing|什么|啥|嘛|哪些"
DOING = (
    "do|did|doing|done|work|worked|working|up to|busy|accomplish|accomplished|building|get to|"
    "touched|changing|fixing|tackling|editing|debugging|hacking|talking|discussing|tackle|"
    "implementing|coding|writing|developing|looking at|dealing with|trying to|focused on|"
    "focusing on|we on|i on|we at|asked|"
    "做|干|忙|弄|搞|改|写|聊|实现|开发|办|折腾|研究|鼓捣"
)
WE = "we|i|me|us|my|our|我|咱"
WAS = "did|was|were|have|had|been|worked|last|了|在|来着"
ONGOING = "was|were|been|来着"
OTHER_SESSION = (
    "last time|last session|last conversation|last chat|last thread|previous session|"
    "previous conversation|previous chat|previous task|previous work|prior session|other session|"
    "earlier session|old session|"
    "上次|上一次|上回|上个会话|上一个会话|上个对话|上一个对话|上个窗口|另一个会话|之前的会话"
)
OTHER_DAY = "the other day|yesterday|last night|昨"
# These may also mean a time in the present session.
EARLIER = (
    "earlier|before|previously|lately|recently|this morning|monday|tuesday|wednesday|thursday|"
    "friday|weekend|"
    "之前|先前|此前|刚才|刚刚|前面|上一轮|最近|早上|上午|周末|周一|周二|周三|周四|周五"
)
LATER = "tomorrow|later|next week|next time|明天|下次|下周|改天|回头|待会|晚点"
REFUSING = "do not|dont continue|dont go|dont proceed|no need|别继续|别接着|不要|不用|不必"
WORK = "work|working|task|job|feature|thing|stuff|工作|任务|功能|的活|的事|做|弄|搞|开发"
GREETINGS = (
    "hi|hello|hey|yo|morning|afternoon|evening|good|gm|back|again|there|i|am|ok|okay|so|alright|"
    "你好|您好|早上好|下午好|晚上好|早安|早|嗨|哈喽|在吗|我回来了|回来了|好的|好|啊|呀"
)
# These name no subject in a request to resume.
VAGUE = (
    "last|previous|prior|session|sessions|conversation|chat|thread|window|night|time|day|days|week|"
    "today|tonight|rest|started|start|starting|begin|began|point|place|spot|checkpoint|project|"
    "repo|codebase|current|quick|quickly|brief|briefly|short|lets|dont|im|u|r|ur|plz|next|got|list|"
    "bit|things|tasks|items|item|step|steps|part|parts|bits|pieces|far|ready|leave|leaving|forgot|"
    "forget|lost|track|idea|an update|status update|progress update|quick update|rundown|overview|"
    "wanna|gotta|dive|jump|hop|straight|move on|moving on|half|todo|todos|forward|along|play|"
    "original|planned|plan|needs|needed|yday|ago|exactly|again|show|check|figure|date|guys|man|"
    "dude|mate|buddy|pal|now|lunch|break|vacation|holiday|cut|disconnected|long|around|most|recent|"
    "agent|claude|code|codex|gemini|dsh|cursor|copilot|opencode|qwen|gotten|ahead|to report|effort|"
    "changes|job|stuff|go|doing|earlier|little|bunch|whole|able|ones|might|mind|kindly|real|first|"
    "late|evening|ended|mid|sec|fresh|new|pending|"
    "今天|今日|会话|对话|窗口|项目|地方|那个|这个|那边|这边|那儿|哪儿|部分|内容|事儿|活儿|活|事|"
    "提醒|开始|情况|状态|当前|一步|步骤|晚上|下午|下班|收工|休假|假期|放假|吃完饭|吃饭|午休|掉线|"
    "问题|处理|推进|进行|最后|忘了|忘记|同步|手头|手上|思路|按照|按|照|留|刚|断|停|完|儿|咱|呗|哈|"
    "咯|喽|啦|嘞|计划|安排|讲|剩|差|先|原来|原先|回来|回|赶紧|直接|一起|整|捋|理|瞅|瞧|列|查|前|"
    "位置|处|节|天|兄弟|老哥|未|没|项|些|啥子|咋|段|遍|简单|大概|一共|到底|具体|工作|进去|起来|"
    "过去|那会|时候"
)
# A clause with one of these says why the user has come to a new session.
INTERRUPTION = (
    "ran out|out of tokens|out of credits|quota|usage limit|the limit|rate limited|session|chat|"
    "context|laptop|computer|terminal|reboot|rebooted|connection|been away|morning|weekend|claude|"
    "codex|gemini|cursor|copilot|opencode|qwen|dsh|"
    "额度|限额|会话|对话|上下文|窗口|电脑|断网|断电|掉线|新开|开会|吃饭|休假"
)
# A prompt with one of these tells a program how to behave.
CONDITIONS = "if|when|unless|until|even|otherwise|else|如果|若|了就|的话|时|则|否则|遇到|即使|直到"
ABOUT_CODE = (
    "after|instead|should|without|error|errors|exception|loop|statement|keyword|button|execution|"
    "rebase|"
    "就|循环|报错|失败|异常|语句|按钮|执行|运行"
)
# Said of a subject, these ask about work on it. "The status of the pod" and "进度条" do not.
LEFT_OF_SUBJECT = (
    "what left on|what left for|what left of|what left to|what left with|anything left on|"
    "what remains on|what remains of|where are we on|where are we with|where are we at|we stand|"
    "what next on|what next for|"
    "还差什么|还差啥|还差哪|还剩什么|还剩啥|还剩哪|没做完|进展|进度怎|进度如|写到哪了|改到哪了|"
    "做完了吗|做完没|得怎么样"
)
STOPPED_ON_SUBJECT = (
    "where were we on|where were we with|where were we in|where were we at|where was i on|"
    "where was i with|where we were on|where we were with|we left off|i left off|you left off|"
    "we leave off|i leave off|you leave off|where we stopped|where i stopped|where did we leave|"
    "catch me up|fill me in|me up to speed|did we get to|did we get with|did we get on|"
    "where we got to|did i get to|did i get with|i was working on|we were working on|"
    "i was in the middle|we were in the middle|"
    "做到哪|弄到哪|搞到哪|干到哪|说到哪|聊到哪|进行到哪|进展到哪|到哪一步|停下的地方"
)
WITH_OBJECT = (
    "continue with|continue on|continue the|continue our|continue my|carry on with|back to the|"
    "keep going on|keep going with"
)
TRADITIONAL = str.maketrans(
    "繼續著裡裏麼麽還進們兒來幹剛務會話對個況狀態樣總結顧憶復開說寫從斷處這後辦計劃嗎沒該幫麻煩請",
    "继续着里里么么还进们儿来干刚务会话对个况状态样总结顾忆复开说写从断处这后办计划吗没该帮麻烦请",
)
