#include "fs/host/git.h"

#include <fcntl.h>
#include <gio/gio.h>

#include "fs/base/error.h"
#include "fs/base/fd.h"

static GSubprocessLauncher *launcher_of(const BnGit *git)
{
    const char *const unset[] = {"GIT_DIR",        "GIT_WORK_TREE",        "GIT_COMMON_DIR",
                                 "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE"};
    GSubprocessLauncher *launcher = g_subprocess_launcher_new(
        G_SUBPROCESS_FLAGS_STDERR_PIPE | (git->output < 0 ? G_SUBPROCESS_FLAGS_STDOUT_PIPE : 0));

    g_subprocess_launcher_set_cwd(launcher, git->dir);
    for (size_t i = 0; i < G_N_ELEMENTS(unset); i++)
        g_subprocess_launcher_unsetenv(launcher, unset[i]);
    if (git->objects)
        g_subprocess_launcher_setenv(launcher, "GIT_OBJECT_DIRECTORY", git->objects, TRUE);
    if (git->index)
        g_subprocess_launcher_setenv(launcher, "GIT_INDEX_FILE", git->index, TRUE);
    if (git->input >= 0 && lseek(git->input, 0, SEEK_SET) == 0)
        g_subprocess_launcher_take_stdin_fd(launcher, fcntl(git->input, F_DUPFD_CLOEXEC, 3));
    if (git->output >= 0)
        g_subprocess_launcher_take_stdout_fd(launcher, fcntl(git->output, F_DUPFD_CLOEXEC, 3));
    return launcher;
}

static GString *text_of(GBytes *bytes)
{
    GString *text = g_string_new(NULL);

    if (bytes && g_bytes_get_size(bytes) > 0)
        g_string_append_len(text, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes));
    if (text->len > 0 && text->str[text->len - 1] == '\n')
        g_string_truncate(text, text->len - 1);
    return text;
}

GBytes *bn_git_run(BnGit git, GError **error, const char *verb, ...)
{
    g_autoptr(GSubprocessLauncher) launcher = launcher_of(&git);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) out = NULL;
    g_autoptr(GBytes) err = NULL;
    va_list more;

    g_strv_builder_add_many(builder, "git", "--no-replace-objects", "-c",
                            "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c",
                            "core.splitIndex=false", "-c", "core.sparseCheckout=false", "-c",
                            "core.safecrlf=false", verb, NULL);
    va_start(more, verb);
    for (const char *word; (word = va_arg(more, const char *));)
        g_strv_builder_add(builder, word);
    va_end(more);

    g_auto(GStrv) words = g_strv_builder_end(builder);
    g_autoptr(GSubprocess) child =
        g_subprocess_launcher_spawnv(launcher, (const char *const *)words, &cause);
    if (!child || !g_subprocess_communicate(child, NULL, NULL, &out, &err, &cause)) {
        bn_fail(error, "cannot run git: %s", cause->message);
        return NULL;
    }
    g_autoptr(GString) said = text_of(err);
    g_strdelimit(said->str, "\n", ' ');
    if (!g_subprocess_get_if_exited(child) ||
        g_subprocess_get_exit_status(child) > git.fails_above) {
        bn_fail(error, "git %s failed: %s", verb, said->str);
        return NULL;
    }
    if (said->len > 0)
        bn_say("git %s: %s", verb, said->str);
    return g_string_free_to_bytes(text_of(out));
}
