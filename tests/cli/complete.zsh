# Prints what zsh offers at the end of the line $2, with the completion functions in $1.
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -u -C"
zpty -w shell 'compadd() {
    local -a found
    (( ${@[(I)-[ODA]]} )) || { builtin compadd -O found "$@"; print -l "" "OFFER:"$^found }
    builtin compadd "$@"
}
offer() { _main_complete; compstate[list]= compstate[insert]=; print -l "" FINI""SHED }
zle -C offer complete-word offer; bindkey "^I" offer'
zpty -w -n shell "$2"$'\t'
zpty -r shell seen '*FINISHED*'
zpty -d shell
print -rl -- ${${(M)${(f)${seen//$'\r'}}:#OFFER:*}#OFFER:}
