# Fish completion for cordon.

# The words before the cursor that are neither options nor their values, from cordon's command on.
function __cordon_plain_words
    set -l words (commandline -opc)[2..]
    string match -qr '^[a-z]+$' -- "$words[1]"; or return
    set -l valued __cordon_valued_$words[1]
    set -l kinds __cordon_operands_$words[1]
    set -l command_at (contains -i command $$kinds; or echo 999)
    set -l plain
    while set -q words[1]
        if test (count $plain) -gt $command_at; or not string match -q -- '-*' $words[1]
            set -a plain $words[1]
        else if contains -- $words[1] $$valued
            set -e words[1]
        end
        set -e words[1]
    end
    printf '%s\n' $plain
end

# The kind of operand at the cursor; "argument" once the sandbox's command has begun.
function __cordon_operand
    set -l plain (__cordon_plain_words)
    set -q plain[1]; or return
    set -l name __cordon_operands_$plain[1]
    set -l kinds $$name
    if test (count $plain) -le (count $kinds)
        echo $kinds[(count $plain)]
    else if contains command $kinds
        echo argument
    end
end

function __cordon_takes_options
    test "$(commandline -opc | sed -n 2p)" = $argv[1]; and test "$(__cordon_operand)" != argument
end

function __cordon_complete_operand
    set -l token (commandline -ct)
    switch "$(__cordon_operand)"
        case sandbox
            cordon ps --json 2>/dev/null | string match -arg '"name": "([\w.-]+)'
        case directory
            __fish_complete_directories "$token"
        case file
            __fish_complete_path "$token"
        case command
            complete -C "$token"
        case argument
            set -l name __cordon_operands_(commandline -opc)[2]
            set -l command (__cordon_plain_words)[(math (count $$name) + 1)..]
            complete -C "$(string join ' ' -- (string escape -- $command) $token)"
    end
end

complete -c cordon -f -a '(__cordon_complete_operand)'
complete -c cordon -n __fish_is_first_arg -l help -d 'Print the help'
complete -c cordon -n __fish_is_first_arg -l version -d 'Print the version'
# @FISH@
