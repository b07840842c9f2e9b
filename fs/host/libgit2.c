#include "fs/host/libgit2.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "fs/base/error.h"

#define LIBRARY "libgit2.so." LIBGIT2_SOVERSION

typedef struct {
    pthread_mutex_t lock; /* of all that follows */
    pthread_cond_t changed;
    pid_t standing_by; /* the process that has the thread; a fork does not inherit it */
    bool wanted;
    bool tried;
    bool loaded;
    BnLibgit2 functions;
} Loader;

/* There is one, since a library is loaded for the whole process. */
static Loader *the_loader(void)
{
    static Loader loader = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

    return &loader;
}

static void *find(void *library, const char *name, bool *found_all)
{
    void *function = *found_all ? dlsym(library, name) : NULL;

    *found_all = function != NULL;
    return function;
}

static void load(Loader *loader)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);

    loader->tried = true;
    loader->loaded = library != NULL;
#define FIND(name) loader->functions.name = find(library, #name, &loader->loaded);
    BN_LIBGIT2_FUNCTIONS(FIND)
#undef FIND
    if (!loader->loaded)
        bn_say("cannot load libgit2, which diffs and changes to git's config need: %s", dlerror());
}

static void *stand_by(void *data)
{
    Loader *loader = data;

    pthread_mutex_lock(&loader->lock);
    while (!loader->wanted)
        pthread_cond_wait(&loader->changed, &loader->lock);
    load(loader);
    pthread_cond_broadcast(&loader->changed);
    pthread_mutex_unlock(&loader->lock);
    return NULL;
}

void bn_libgit2_stand_by(void)
{
    Loader *loader = the_loader();
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t all;
    sigset_t own;

    /* The thread must take no signal. It inherits our mask, as sanitizers ignore an attribute. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &own);
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_mutex_lock(&loader->lock);
    if (!loader->tried && loader->standing_by != getpid()) {
        if (pthread_create(&thread, &attributes, stand_by, loader) == 0)
            loader->standing_by = getpid();
        else
            load(loader);
    }
    pthread_mutex_unlock(&loader->lock);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &own, NULL);
}

const BnLibgit2 *bn_libgit2(void)
{
    Loader *loader = the_loader();

    pthread_mutex_lock(&loader->lock);
    if (!loader->tried && loader->standing_by != getpid())
        load(loader);
    loader->wanted = true;
    pthread_cond_broadcast(&loader->changed);
    while (!loader->tried)
        pthread_cond_wait(&loader->changed, &loader->lock);
    bool loaded = loader->loaded;
    pthread_mutex_unlock(&loader->lock);
    return loaded ? &loader->functions : NULL;
}
