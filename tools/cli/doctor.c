#include <stdio.h>

#include "fs/base/json.h"
#include "fs/base/text.h"
#include "fs/sandbox/doctor.h"
#include "tools/cli/cli.h"

static const char *const words[] = {
    [BN_HEALTH_OK] = "ok",
    [BN_HEALTH_LIMITED] = "limited",
    [BN_HEALTH_BROKEN] = "broken",
};

static void print_table(const GPtrArray *probes)
{
    for (guint i = 0; i < probes->len; i++) {
        const BnProbe *probe = probes->pdata[i];
        g_autofree char *finding = bn_text_escape(probe->finding);

        printf("%-8s %-16s %s\n", words[probe->health], probe->name, finding);
    }
}

static void print_json(const GPtrArray *probes, bool usable)
{
    g_autoptr(JsonBuilder) builder = json_builder_new();

    json_builder_begin_object(builder);
    bn_json_bool(builder, "usable", usable);
    json_builder_begin_array(json_builder_set_member_name(builder, "checks"));
    for (guint i = 0; i < probes->len; i++) {
        const BnProbe *probe = probes->pdata[i];

        json_builder_begin_object(builder);
        bn_json_text(builder, "name", probe->name);
        bn_json_text(builder, "status", words[probe->health]);
        bn_json_text(builder, "finding", probe->finding);
        json_builder_end_object(builder);
    }
    json_builder_end_object(json_builder_end_array(builder));
    bn_json_print(builder);
}

static int doctor(const BnCall *call)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) probes = bn_doctor_examine(&error);
    bool usable = true;

    if (!probes)
        return bn_cli_report(error);
    for (guint i = 0; i < probes->len; i++)
        usable &= ((const BnProbe *)probes->pdata[i])->health != BN_HEALTH_BROKEN;
    if (call->json)
        print_json(probes, usable);
    else
        print_table(probes);
    return usable ? 0 : BN_ERROR_FAILED;
}

const BnVerb bn_verb_doctor = {
    .name = "doctor",
    .arguments = "",
    .summary = "Try what beneath needs of this machine, and say how to mend it",
    .example = "beneath doctor",
    .takes = BN_TAKES_JSON,
    .run = doctor,
};
