"""Fixed lists of English and Chinese words, for indexing and ranking."""


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Never indexed.
STOP = word_set("""
a about after again all also am an and any are aren as at be because been before being both but by
can could couldn d did didn do does doesn doing don during each either else for from had hadn has
hasn have haven having he her here hers herself him himself his how i if in into is isn it its
itself just ll m me might mine must my myself no nor not of on onto or our ours ourselves re s shall
she should shouldn so some such t than that the their theirs them themselves then there these they
this those though to too until upon us ve very was wasn we were weren what when where whether which
while who whom whose why will with would wouldn yet you your yours yourself
""")

# Indexed only as part of a pair.
STOP_CHARACTERS = frozenset(
    "的了是我你您他她它们吗呢吧啊呀哦嗯这那哪些什么怎和与或在也都就还又很把被给之而及着过个一不有"
)

# Forms that the stemmer cannot bring to their base.
IRREGULAR = {
    form: group.partition(":")[0]
    for group in word_set("""
        become:became begin:began:begun break:broke:broken bring:brought build:built buy:bought
        catch:caught child:children choose:chose:chosen come:came draw:drew:drawn drive:drove:driven
        eat:ate:eaten fall:fell:fallen feel:felt fight:fought find:found fly:flew:flown
        forget:forgot:forgotten freeze:froze:frozen get:got:gotten give:gave:given go:went:gone:goes
        grow:grew:grown hang:hung hear:heard hide:hid:hidden hold:held index:indices keep:kept
        know:knew:known lead:led lose:lost make:made man:men mean:meant meet:met mouse:mice pay:paid
        rebuild:rebuilt rewrite:rewrote:rewritten ride:rode:ridden run:ran say:said see:saw:seen
        seek:sought sell:sold send:sent show:shown sing:sang:sung sit:sat sleep:slept
        speak:spoke:spoken spend:spent stand:stood steal:stole:stolen stick:stuck swim:swam
        take:took:taken teach:taught tell:told think:thought throw:threw:thrown
        understand:understood wake:woke wear:wore:worn win:won woman:women write:wrote:written
    """)
    for form in group.split(":")[1:]
}

# Words that steer a conversation and name no subject.
FILLER = word_set("""
actually ah ahead alright already always another anymore anyone anything anyway ask away back
basically carry cheers come continue cool currently definitely discuss earlier enough etc even ever
every everything exactly fine get give go going gonna good great happen hello help hey hi hmm
instead keep kind know let like look lot many maybe mean mention more most much need never next
nice nope nothing now off oh ok okay once one only other out over perfect please pls previously
probably proceed quite rather really recall recently remember remind right said same say see seem
someone something sorry sort sound still stuff sure talk tell thank thanks thing think thx try
up us use usually vs wait want way well work wrong yeah yep yes

cant didnt doesnt dont hows im isnt ive thats theres whats wheres wont
""")

# Words common in prompts to any coding agent, and amounts. `frequent` lacks most of them.
ROUTINE = word_set("""
branch commit debug explain lint merge pull push rebase refactor rename revert review rewrite
summarize undo

three four five six seven eight nine ten twenty hundred thousand half third fourth minute hour
""")

# Substrings which show that a prompt asks about the date it names.
ASKING = word_set("""
what which anything recap summar remind remember show list 什么 啥 哪 总结 回顾 记得
""")

CHINESE_FILLER = word_set("""
一下 一些 一个 一点 一直 一样 上次 下去 为什么 为何 之前 也许 了解 以前 以及 以后 任何 但是 关于
其实 其他 具体 刚才 到底 另外 只是 可以 可能 同意 告诉 咱们 哪里 因为 多少 好像 好的 如何 如果
对了 就是 已经 希望 帮忙 帮我 应该 当时 当然 怎么样 怎样 想要 感觉 感谢 所以 所有 接下来 接着 提到
提过 收到 时候 明白 是否 曾经 最近 有关 来着 没有 没错 然后 现在 目前 看看 真的 知道 继续 而且
聊过 能否 能够 自己 觉得 记得 讨论 试试 说过 请问 谢谢 还是 这样 这里 那样 那里 需要 非常 麻烦
不错 不行 东西 事情
""")

# So frequent in everyday speech, or in any programming, that sharing one proves little.
CHINESE_COMMON = word_set("""
上面 下面 不同 主要 介绍 使用 例子 保存 信息 修改 全部 内容 出现 分析 创建 删掉 删除 判断 办法
功能 区别 原因 去掉 发现 取消 合并 名字 地方 基本 增加 处理 失败 学习 完成 工作 建议 开始 情况
意思 成功 打开 执行 找到 推荐 描述 提供 提高 操作 支持 改成 改为 改进 效果 效率 数量 整理
方式 方案 方法 时间 显示 更新 替换 最后 最好 查看 查找 检查 正常 正确 比较 添加 特别 理解 生成
直接 相关 简单 简化 管理 结果 结构 总结 翻译 自动 解决 解释 计算 设置 设计 说明 调整 转换 过程
进行 选择 通过 重新 重要 问题 开发

第一 第二 第三 第四 第五 一半 十分 分钟 十分钟 小时

代码 仓库 任务 优化 依赖 元素 函数 分支 列表 加载 单元 参数 变量 命令 命名 字典 字段 字符串 安装
实现 对象 导入 导出 属性 工具 常量 应用 异常 异步 循环 性能 打印 报错 拆分 按钮 接口 推送 提交
撤销 数据 数字 数组 文件夹 文件 文本 文档 方便 日志 格式 框架 模块 正则 注释 测试 版本 用户 目录
程序 算法 类型 系统 线程 组件 终端 编写 编程 编译 脚本 节点 获取 表达式 解析 语句 语法 语言 请求
读取 调用 调试 输入 输出 运行 返回 进程 逻辑 配置 重构 错误 页面 项目 默认 修复 查询 排序 内存
指针 下载 统计 初始化 远程 本地 复杂 逻辑
""")

# Characters that, outside the words above, are mostly grammatical.
CHINESE_GLUE = STOP_CHARACTERS | frozenset(
    "上下中为么从以会做再写几出到加去只可叫后向吗好对将帮当得想才改新时更最来次没点用看种能要让该说请谁跟里行成多大小先嘛啥"
)
