#include "tools/cli/pager.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "fs/base/fd.h"

static GPid pager;

/* A harness may give us a terminal at which nobody would ever press a key. */
static bool is_interactive(void)
{
    const char *type = g_getenv("TERM");

    return type && !g_str_equal(type, "dumb") && tcgetpgrp(STDOUT_FILENO) == getpgrp();
}

static char *find_command(void)
{
    const char *chosen = g_getenv("BENEATH_PAGER");

    if (!chosen)
        chosen = g_getenv("PAGER");
    g_autofree char *less = !chosen && is_interactive() ? g_find_program_in_path("less") : NULL;
    return less ? g_shell_quote(less) : g_strdup(chosen);
}

void bn_pager_start(void)
{
    g_autofree char *command = isatty(STDOUT_FILENO) ? find_command() : NULL;
    /* Let colours through, and leave at once if all fits on the screen. */
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LESS", "FRX", FALSE);
    bn_autofd int input = -1;

    if (!command || !*command ||
        !g_spawn_async_with_pipes(NULL, (char *[]){"/bin/sh", "-c", command, NULL}, environment,
                                  G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &pager, &input, NULL, NULL,
                                  NULL))
        return;
    /* Ctrl-C is the pager's: were we to die of it, the shell would fight that for the terminal. */
    (void)signal(SIGINT, SIG_IGN);
    dup2(input, STDOUT_FILENO);
    if (isatty(STDERR_FILENO))
        dup2(input, STDERR_FILENO);
}

void bn_pager_finish(void)
{
    if (!pager)
        return;
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    waitpid(pager, NULL, 0);
}
