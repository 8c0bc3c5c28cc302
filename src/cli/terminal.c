#include "cli/terminal.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/alloc.h"

/* The other screen, no cursor and no wrapping; and back. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"

static void measure(struct terminal *terminal)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    terminal->width = size.ws_col ? size.ws_col : 80;
    terminal->height = size.ws_row ? size.ws_row : 24;
}

static void enter(struct terminal *terminal)
{
    terminal->has_keyboard =
        tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &terminal->saved) == 0;
    struct termios keys = terminal->saved;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    if (terminal->has_keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    fputs(ENTER, stdout);
    measure(terminal);
}

static void leave(const struct terminal *terminal)
{
    fputs(LEAVE, stdout);
    fflush(stdout);
    if (terminal->has_keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, &terminal->saved);
}

void terminal_open(struct terminal *terminal)
{
    static const int watched[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        sigaddset(&signals, watched[i]);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    *terminal = (struct terminal){.signal_fd = signalfd(-1, &signals, SFD_CLOEXEC)};
    enter(terminal);
}

void terminal_show(struct text lines)
{
    fputs("\033[H", stdout);
    for (struct text line; text_split(&lines, '\n', &line);)
        printf("\033[K%.*s\n", (int)line.length, line.start);
    fputs("\033[Jq quits", stdout);
    fflush(stdout);
}

bool terminal_wait(struct terminal *terminal, int milliseconds)
{
    struct pollfd inputs[] = {{.fd = terminal->signal_fd, .events = POLLIN},
                              {.fd = terminal->has_keyboard ? STDIN_FILENO : -1, .events = POLLIN}};
    struct signalfd_siginfo info;
    char key;
    poll(inputs, COUNT_OF(inputs), milliseconds);
    if (inputs[1].revents && (read(STDIN_FILENO, &key, 1) != 1 || key == 'q'))
        return false;
    if (!inputs[0].revents || read(terminal->signal_fd, &info, sizeof info) != sizeof info)
        return true;
    if (info.ssi_signo == SIGTSTP) {
        leave(terminal);
        raise(SIGSTOP);
        enter(terminal);
    }
    measure(terminal);
    return info.ssi_signo == SIGTSTP || info.ssi_signo == SIGWINCH;
}

void terminal_close(struct terminal *terminal)
{
    leave(terminal);
    close(terminal->signal_fd);
}
