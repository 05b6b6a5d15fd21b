"""The stems that writing about software uses most, commonest first.

They were counted in the READMEs, docstrings and comments of 237 open-source Python, JavaScript
and Debian packages, favouring those that many packages use. Filler and products' names are out.
"""

STEMS = """
return option name function string set valu default type object file new js true exampl requir call
error add code support pass version creat number may make method modul provid note follow list
includ fals allow test path run contain base node case argument data first check start specifi line
result chang sourc instal generat class build const time api implement without match import properti
instanc valid array end find read pars log avail user key process specif script map order two differ
write remov packag content ignor except handl take document inform format output request singl foo
configur defin exist possibl addit otherwis usag consol librari level url non messag refer origin
part paramet between depend json enabl javascript none replac detail charact separ direct custom
multipl relat directori under below sinc var input abov open disabl index null text boolean complet
compil appli licens variabl empti fail last size via featur express attribut context root limit
perform updat rais accept compat copi convert interfac issu src applic export second own length oper
bar avoid releas command local rule common cannot load style item initi server config close event
point warn window flag posit normal cach system overrid id undefin python through identifi fix arg
form explicit callback automat standard resolv full extens mode iter plugin special byte receiv
state encod header execut send filenam expect done element report break consid per pattern space
project control environ howev stream modifi param throw buffer indic main within parser invalid
behavior rang prefix simpl target store field block max java entri link str respons util final
repres syntax debug browser insid long ensur access consum comment http save skip unless program
show print internal determin against describ miss client connect web info correct equal present
assum html recommend left bodi strict section similar public raw extend tupl share wrap least child
reason async doc sync place integ top correspond memori develop author global caus int md tag es
deprec sequenc later search join locat descript constructor less tree maintain cover becom self
problem lead suppli mark safe regular treat bit copyright produc equival emit ts combin attempt
improv liter escap zero binari assign effect accord condit collect dev associ group purpos nest
status os render compar handler bug keyword clear bash append prefer width extra parent manag
transform longer promis detect tool img free page exclud tabl css py particular begin utf column
omit spec port win queri altern structur construct optim host chunk immedi old necessari maximum
distribut color core post filter href turn app general serial simpli sever protocol resourc count
futur extern occur align merg date exit small dir declar runtim auto fast float softwar word pre
stop forc prevent loop imag better contribut regist loader short compon respect preserv down func
dict select delet around sub put lib split git expos await various insert secur high appropri
represent pair certain activ display comput symbol termin interpret entir clean manual move patch
drop fs bound plain min token appear abl side member logic step absolut whole assert remain trail
env backward edit three few templat platform br wrapper care thus thread consist typescript obtain
baz socket advanc prototyp hook rfc sign design individu timeout depth subclass recurs major greater
hold switch minim sh invok opt unicod privat listen proper leav lower quot regex strip decod init
impli ref extract th record track intend duplic setup stack com alia whitespac minimum languag head
scope across namespac togeth reject further proxi due finish action typic low readabl schema shell
increment best titl unix forward unknown permiss affect real linux catch ident numer constant
conveni helper repeat arbitrari callabl static nativ negat yield compress asynchron bad behaviour
dynam readi dictionari reach hash comma address doubl worker larg walk semant term preced higher
outsid fit fn comparison success model product world task center attr ascii cli uniqu div algorithm
dot reduc branch exp abstract partial readm chain download faster regexp stdout signal deriv def
offset older potenti reset servic todo instruct plus inlin pull frame unit alt rewrit choos bind
often synchron notic deal legaci io indent restrict statement signatur stringifi amount expand red
whatev reli therefor rest pr encount understand char remot failur hand speed lock pragma multi
generic reg uri bundl enforc clone attach guarante quick stderr hex org caller metadata ast
filesystem hide resolut res trim verifi height push password trigger glob fallback op increas
background decor relev easi serv third calcul suit bool pretti delimit obj repositori err subject
alpha power solut travers summari contributor ie digit req lookup practic fall publish ed unlik pick
infin effici session interact selector view suppress translat fulli primit bracket inclus site
situat xxx mix random inspect newlin db minor prepend complex portion overridden valueerror meta
inherit idea fragment evalu larger suitabl guid total suggest scheme revers cancel logo convers co
integr txt concaten upper enter fetch pipe independ network flow media trace annot de diff silent cc
hub strong decid reus signific union pointer question protect label typeerror instanti incom sep
embed interest ms deep machin mac eg smaller lowercas retriev convent easili folder newer permit
factori reserv whenev engin regardless blank along pend succeed latest awar creation subset mechan
sometim fork sys unus satisfi iso introduc domain desir slash wish commit simplifi fill lint round
behav exclus parti slow void tab insensit verbos marker argv disallow earli inject submit hard ing
databas although ssl far box delay offici polici alloc span letter concurr ci sensit forget act gt
button exc prior upgrad minifi referenc unsaf interval lt especi xml exceed subsequ abc inner alon
account scan prioriti modern grant stat wide asset prop enum channel visibl peopl easier approach
segment conflict descend choic brace renam pool retain fact cleanup ext welcom white sampl snippet
st queue layer cwd charset typeof incorrect claim almost progress newli team implicit stay wildcard
review big unchang bare prepar contract loos risk colon authent human pure period workaround persist
notat cross overhead person defer modif posix traceback pep transport discard hint restor formatt
kwarg millisecond green offer unnecessari builtin watch dirnam https alias answer suffix coerc repr
click noqa png ss prompt bin usr popul rc primari adjust middlewar atom gzip achiev magic beta
schedul dump experiment www live mod email ca meth ng feed past usernam svg ex piec truncat adapt
super suppos variant twice captur rout architectur num observ disk lose confus dom slice temporari
highlight dos benchmark stand cycl ab parallel subscript intent redirect symlink cost overlap cmd
edg shutdown contact abort man exec stabl theme blue unexpect experi semver coverag plan basi aris
enhanc decim qualifi inc manipul retri backslash pad li idl rs fake prereleas propos auth hack canon
demo lack guidelin communiti rebuild len closest compliant aliv peer descriptor day home belong leak
visual unfortun disconnect val meet holder pack stage registri upstream friend intermedi entiti
behind mime precis storag underscor figur er ws regard damag ideal yaml benefit toggl crash four
sens respond natur attack al framework mutat vendor learn matter cooki circular ship trust spawn
pseudo destin ns ip freez intersect grace tr mirror goal dispatch frequent ver bring neither suffici
guess popular flexibl year hit layout conf transfer visit echo hope shape distinguish boundari cd te
na ff technic percent dep debugg payload scale presenc anchor interpol eval communic backend beyond
month dist ne px overwrit mainten operand uppercas compos recogn msg toc mind draft half se resort
pos foobar eventu abi sponsor stdin toolkit expans unset timestamp seri std latter mutabl involv
struct hierarchi devtool surround fire scm reader star destroy processor basenam famili emul logger
le moment net measur devic rgb immut fastest ac cpu role focus navig flush outer legal pa preset ion
migrat cl mail interrupt propag alphabet screen concern sibl pay busi cours substitut readon agre
sha counter sec eq unsupport editor credit cap perhap nan histori expens esm expir capabl builder
filepath littl reproduc row macro lazi overflow coordin occurr arrow slight en solv transit buf ret
vulner substanti threshold kill encrypt essenti parenthes incompat strategi cast durat routin aim
consider factor accur un mount placehold travi agent cjs pipelin downstream timer ma guard grammar
histor tls soon standalon dead notifi arriv cls gcc browserifi portabl slower inspir maco
"""
