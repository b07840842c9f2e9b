#include "fs/sandbox/net/allowlist.h"

#include "fs/base/error.h"
#include "fs/base/text.h"

#define NOT_LISTED "not on the allow-list"

enum {
    MAX_NAMED = 8,
    MAX_REMEMBERED = 4096,
};

struct BnAllowList {
    GMutex lock; /* guards the rest */
    GPtrArray *hosts;
    BnAudit *audit;      /* NULL once concluded */
    GHashTable *reached; /* HOST:PORT */
    GHashTable *refused; /* lines for the closing message */
    GString *first_refused;
    char *first_unlisted; /* the entry that would have allowed it; or NULL */
};

BnAllowList *bn_allow_list_new(GPtrArray *hosts, BnAudit *audit)
{
    BnAllowList *list = g_new0(BnAllowList, 1);

    g_mutex_init(&list->lock);
    list->hosts = hosts;
    list->audit = audit;
    list->reached = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    list->refused = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    list->first_refused = g_string_new(NULL);
    return list;
}

static void write_record(const BnAllowList *list, const BnAuditRecord *record)
{
    if (list->audit)
        bn_audit_write(list->audit, record);
}

static void record_refusal(BnAllowList *list, const BnEndpoint *endpoint, BnReason reason,
                           const char *detail)
{
    g_autofree char *subject = endpoint ? bn_endpoint_text(endpoint) : g_strdup("a request");

    write_record(list, &(BnAuditRecord){.operation = endpoint ? BN_OPERATION_CONNECT : "request",
                                        .path = endpoint ? subject : "-",
                                        .reason = bn_reason_word(reason),
                                        .detail = detail});
    if (g_hash_table_size(list->refused) >= MAX_REMEMBERED)
        return;

    char *line = g_strdup_printf("%s (%s)", subject, detail);
    g_autofree char *escaped = bn_text_escape(line);
    if (g_hash_table_add(list->refused, line) && g_hash_table_size(list->refused) <= MAX_NAMED)
        g_string_append_printf(list->first_refused, "  %s\n", escaped);
}

void bn_allow_list_refused(BnAllowList *list, const BnEndpoint *endpoint, BnReason reason,
                           const char *detail)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&list->lock);

    record_refusal(list, endpoint, reason, detail);
}

const BnHostRule *bn_allow_list_judge(BnAllowList *list, const BnEndpoint *endpoint, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&list->lock);
    const BnHostRule *rule = bn_hosts_match(list->hosts, endpoint);

    if (rule)
        return rule;
    record_refusal(list, endpoint, BN_REASON_ALLOW_HOST, NOT_LISTED);

    g_autofree char *text = bn_endpoint_text(endpoint);
    if (bn_hosts_is_local(endpoint)) {
        bn_fail(error,
                "%s is not reached through the proxy. The sandbox has its own loopback, and "
                "--host-port %u brings the host's port there.",
                text, endpoint->port);
        return NULL;
    }
    g_autofree char *entry = bn_hosts_entry_for(endpoint);
    bn_fail(error,
            "%s is " NOT_LISTED " of this sandbox. Its user can add it, from outside, with "
            "`beneath allow %s`, or start with --allow-host %s.",
            text, entry, entry);
    if (!list->first_unlisted)
        list->first_unlisted = g_steal_pointer(&entry);
    return NULL;
}

bool bn_allow_list_add(BnAllowList *list, const char *entry, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&list->lock);
    guint before = list->hosts->len;

    if (!bn_hosts_add(list->hosts, entry, "beneath allow", NULL, error))
        return false;
    if (list->hosts->len > before)
        write_record(list, &(BnAuditRecord){.allowed = true,
                                            .operation = "allow",
                                            .path = entry,
                                            .reason = bn_reason_word(BN_REASON_ALLOW_HOST)});
    return true;
}

void bn_allow_list_print(BnAllowList *list, GString *out)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&list->lock);

    for (guint i = 0; i < list->hosts->len; i++) {
        const BnHostRule *rule = list->hosts->pdata[i];
        g_autofree char *origin = bn_text_escape(rule->origin);

        g_string_append_printf(out, "%s %s\n", rule->text, origin);
    }
}

void bn_allow_list_reached(BnAllowList *list, const BnEndpoint *endpoint, const BnHostRule *rule)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&list->lock);
    char *text = bn_endpoint_text(endpoint);

    if (g_hash_table_size(list->reached) >= MAX_REMEMBERED)
        g_hash_table_remove_all(list->reached);
    if (g_hash_table_add(list->reached, text))
        write_record(list, &(BnAuditRecord){.allowed = true,
                                            .operation = BN_OPERATION_CONNECT,
                                            .path = text,
                                            .reason = bn_reason_word(BN_REASON_ALLOW_HOST),
                                            .detail = rule->text});
}

char *bn_allow_list_conclude(BnAllowList *list)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&list->lock);
    guint count = g_hash_table_size(list->refused);
    GString *message = g_string_new(NULL);

    g_clear_pointer(&list->audit, bn_audit_free);
    if (count > 0)
        g_string_printf(message, "beneath: refused on the network:\n%s", list->first_refused->str);
    if (count > MAX_NAMED)
        g_string_append_printf(message, "  and %s%u more\n",
                               count < MAX_REMEMBERED ? "" : "at least ", count - MAX_NAMED);
    if (list->first_unlisted)
        g_string_append_printf(message,
                               "beneath: see `beneath log --hosts`. A host is added with "
                               "--allow-host %s, or during a run with `beneath allow`.\n",
                               list->first_unlisted);
    else if (count > 0)
        g_string_append(message, "beneath: see `beneath log`.\n");
    return g_string_free(message, false);
}
