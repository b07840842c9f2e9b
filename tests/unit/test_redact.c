/* Credentials go from a config file, and the rest keeps its meaning. */
#include "fs/sandbox/redact.h"

static void test_examples(void)
{
    static const struct {
        const char *text;
        const char *left; /* NULL: there is nothing to take out */
    } examples[] = {
        {"", NULL},
        {"[user]\n\tname = Token Secret\n\temail = a@b.invalid\n", NULL},
        {"url = ssh://git@a.invalid/r\nurl = https://a.invalid/@scope\n", NULL},
        {"[github]\n\tTOKEN = x\n\tuser = me", "[github]\n\tuser = me"},
        {"\"token\"=\"x\"\r\na = 1\r\n", "a = 1\r\n"},
        {"//a.invalid/:_authToken=x\n", ""},
        {"[http] extraHeader = Bearer x\nversion = 2\n", "[http]\nversion = 2\n"},
        {"helper = !f() { \\\n echo password=x; \\\r\n }; f\nb = 2\n", "b = 2\n"},
        {"a = b\\\\\npassword = x\\", "a = b\\\\\n"},
        {"[url \"https://me:p@ss@a.invalid/\"]\n", "[url \"https://a.invalid/\"]\n"},
        {"GOPROXY=HTTP://x@a.invalid,https://y@b.invalid",
         "GOPROXY=HTTP://a.invalid,https://b.invalid"},
        {"http", NULL},
        {"//a.invalid/:_authToken=${NPM_TOKEN}\nenv_key = \"A\"\nsigningkey = 1\n", NULL},
        {"_authToken=${A}x\nAPI_KEY = 1\nh = { Authorization = \"x\" }\n", ""},
        {"args = [\"--api-key\", \"x\"]\na = ghp_0123456789abcdefghij\nb\n",
         "args = [\"--api-key\", \"REDACTED\"]\nb\n"},
        {"a = [\r\n '--token', # mine\r\n 'x',\r\n]",
         "a = [\r\n '--token', # mine\r\n \"REDACTED\",\r\n]"},
        {"a = [\"--token\", \"${T}\"]\nbypass = true\n@pass:registry=r\n", NULL},
        {"token = \"\"\"\r\nx\r\n\"\"\"\r\nb = 1\r\n", "b = 1\r\n"},
        {"token = '''x\nx''' # c\nb\nsecret = [\n\"x\",\n]\nc", "b\nc"},
        {"password =\r\n  x\r\nb = 1\r\n\ttoken =\n\tc = 1\n", "b = 1\r\n\tc = 1\n"},
        {"\xef\xbb\xbfpassword: x\n# api-key: x\nb: 1\n", "b: 1\n"},
        {"db = \"postgres://me:x@a.invalid/\"\n", "db = \"postgres://a.invalid/\"\n"},
        {"h = [\"X-Api-Key: 0123456789\"]\nu = https://a.invalid/?key=0123456789\n", ""},
        {"a\n-----BEGIN RSA PRIVATE KEY-----\nx\n-----END RSA PRIVATE KEY-----\nb", "a\nb"},
        {"a\nkey=\"-----BEGIN PRIVATE KEY-----\\nx\nb", "a\n"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        g_autofree char *left = bn_redact(examples[i].text);

        g_assert_cmpstr(left, ==, examples[i].left);
    }
}

static void test_json(void)
{
    static const struct {
        const char *text;
        const char *left; /* NULL: it is no JSON */
    } examples[] = {
        {"{\"env\": {\"A_TOKEN\": \"x\", \"B\": \"y\"}}", "{\"env\":{\"B\":\"y\"}}"},
        {"{\"apiKey\": \"{env:K}\", \"maxToken\": 1}", "{\"apiKey\":\"{env:K}\",\"maxToken\":1}"},
        {"{\"*.secret\": \"deny\", \"deny\": [\"Bash(*token=*)\"]}",
         "{\"*.secret\":\"deny\",\"deny\":[\"Bash(*token=*)\"]}"},
        {"[\"--token\", \"x\", \"--password=abcd\", \"https://a:b@c.invalid/\"]",
         "[\"--token\",\"REDACTED\",\"--password=REDACTED\",\"https://c.invalid/\"]"},
        {"// a\n[\"//,]\\\"\", /* b */ null, ]", "[\"//,]\\\"\",null]"},
        {"{\"bash\": {\"pass\": \"deny\"}, \"a.token\": \"x\", \"secretKey\": \"x\"}",
         "{\"bash\":{\"pass\":\"deny\"}}"},
        {"[\"redis://:x@a.invalid\", \"Authorization: Basic 01234567\", \"Authorization: Bearer "
         "${T}\"]",
         "[\"redis://a.invalid\",\"Authorization: Basic REDACTED\",\"Authorization: Bearer "
         "${T}\"]"},
        {"[\"PASSWORD='p@ss!' a --token 01234567 b\", \"TOKEN=$T a\"]",
         "[\"PASSWORD='REDACTED' a --token REDACTED b\",\"TOKEN=$T a\"]"},
        {"{\"a\": ", NULL},
        {"['a']", NULL},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        g_autoptr(JsonNode) all = bn_json_parse_loosely(examples[i].text);
        g_autoptr(JsonNode) left = all ? bn_redact_json(all) : NULL;
        g_autofree char *text = left ? json_to_string(left, FALSE) : NULL;

        g_assert_cmpstr(text, ==, examples[i].left);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/redact/examples", test_examples);
    g_test_add_func("/redact/json", test_json);
    return g_test_run();
}
