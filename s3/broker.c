#include "s3/broker.h"

#include "base/cleanup.h"
#include "base/io.h"
#include "base/message.h"
#include "base/units.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

enum { SILENCE_MS = 120 * 1000 }; /* time to type a one-time password */

struct answer {
    struct error error; /* its number is 0 on success */
    size_t size;
    char output[S3_BROKER_MAX_OUTPUT + 1];
};

/* Copies one word, and returns where it ends; NULL if a quote is left open. */
static const char *take_word(const char *text, char *word)
{
    char quote = '\0';
    for (; *text && (quote || !strchr(" \t", *text)); text++) {
        if (*text == '\\' && text[1] && (!quote || (quote == '"' && strchr("\"\\", text[1]))))
            *word++ = *++text;
        else if (*text == quote)
            quote = '\0';
        else if (!quote && strchr("\"'", *text))
            quote = *text;
        else
            *word++ = *text;
    }
    *word = '\0';
    return quote ? NULL : text;
}

/* Splits a command as a shell would at blanks, quotes and backslashes, and expands nothing.
 * -EINVAL if a quote is left open or there is no word. */
static int split_command(const char *command, struct strings *words)
{
    AUTO_FREE char *word = malloc(strlen(command) + 1);
    if (!word)
        return -ENOMEM;
    while (*(command += strspn(command, " \t"))) {
        command = take_word(command, word);
        int result = command ? strings_add(words, word) : -EINVAL;
        if (result < 0)
            return result;
    }
    return words->count > 0 ? 0 : -EINVAL;
}

static int spawn(char *const *argv, int output, pid_t *pid)
{
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t files;
    if (posix_spawnattr_init(&attributes) || posix_spawn_file_actions_init(&files))
        return -ENOMEM;
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int failure = posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    if (!failure)
        failure = posix_spawnp(pid, argv[0], &files, &attributes, argv, environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return -failure;
}

static int collect(int output, int socket, struct answer *answer)
{
    for (;;) {
        struct pollfd watched[] = {{output, POLLIN}, {socket, POLLRDHUP}};
        if (TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), SILENCE_MS)) <= 0 ||
            watched[1].revents)
            return -ETIMEDOUT;
        int count = or_errno(
            read(output, answer->output + answer->size, sizeof answer->output - answer->size));
        if (count <= 0)
            return count;
        answer->size += (size_t)count;
        if (answer->size > S3_BROKER_MAX_OUTPUT)
            return -EMSGSIZE;
    }
}

/* Only the program is named in messages, as its arguments may be secret. */
static int run(char *const *argv, int socket, struct answer *answer)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_system(&answer->error, -errno, "cannot make a pipe");
    AUTO_CLOSE int output = ends[0];
    pid_t pid;
    int result = spawn(argv, ends[1], &pid);
    close(ends[1]);
    if (result < 0)
        return error_system(&answer->error, result, "cannot run %s", argv[0]);
    result = collect(output, socket, answer);
    if (result < 0)
        kill(pid, SIGKILL);
    int status = -1;
    (void)TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    if (result == -EMSGSIZE)
        return error_set(&answer->error, result, "%s prints more than %s", argv[0],
                         units_size(S3_BROKER_MAX_OUTPUT).text);
    if (result < 0)
        return error_system(&answer->error, result, "cannot read what %s prints", argv[0]);
    return status == 0 ? 0 : error_set(&answer->error, -EACCES, "%s failed", argv[0]);
}

static _Noreturn void serve(char *const *argv, int socket)
{
    if (io_close_others(&socket, 1) < 0 || signal(SIGCHLD, SIG_DFL) == SIG_ERR)
        _exit(EXIT_FAILURE);
    for (char request; message_receive(socket, &request, 1, NULL) == 1;) {
        struct answer answer = {0};
        run(argv, socket, &answer);
        if (message_send(socket, &answer, sizeof answer, NULL, 0) < 0)
            break;
    }
    _exit(EXIT_SUCCESS);
}

int s3_broker_start(const char *command, pid_t *pid, int *socket, struct error *error)
{
    AUTO_STRINGS struct strings argv = {0};
    int result = split_command(command, &argv);
    if (result == -EINVAL)
        return error_coded(error, result, "s3_settings", "credential_process has an open quote");
    int sockets[2];
    if (result == 0)
        result = message_pair(sockets);
    if (result < 0)
        return error_system(error, result, "cannot start credential_process");
    AUTO_CLOSE int ours = sockets[0];
    AUTO_CLOSE int theirs = sockets[1];
    pid_t child = fork();
    if (child == 0)
        serve(argv.items, theirs);
    if (child < 0)
        return error_system(error, -errno, "cannot start credential_process");
    *pid = child;
    *socket = take_fd(&ours);
    return 0;
}

ssize_t s3_broker_ask(int socket, char output[S3_BROKER_MAX_OUTPUT], struct error *error)
{
    struct answer answer;
    if (message_send(socket, "?", 1, NULL, 0) < 0 ||
        message_receive(socket, &answer, sizeof answer, NULL) != sizeof answer)
        error_set(&answer.error, -ECHILD, "the process that runs it has gone");
    if (answer.error.number < 0)
        return error_coded(error, -EACCES, "s3_credentials", "credential_process: %s",
                           answer.error.message);
    memcpy(output, answer.output, answer.size);
    return (ssize_t)answer.size;
}

void s3_broker_stop(pid_t pid, int socket)
{
    close(socket);
    (void)TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}
