/* A server in which one tenant of forty, two pointers away from the request, has a huge rule set. */
#include "planted.h"

typedef struct {
    char name[16];
    int region;
} Tenant;
typedef struct {
    int user;
    Tenant *tenant;
} Session;
typedef struct {
    int id, priority;
    Session *session;
} Request;

static Tenant tenants[40];
static int rule_counts[40];

SEPARATE uint32_t authorise(const Request *request) {
    return churn((uint32_t)request->id, rule_counts[request->session->tenant - tenants]);
}

SEPARATE uint32_t respond(const Request *request) {
    return churn(authorise(request), 8000);
}

/* With `await`, it begins once Sonde has attached, and goes on for longer. With `long`, for longer still.
 * With `quit`, it does nothing. */
int main(int count, char **arguments) {
    const char *mode = count > 1 ? arguments[1] : "";
    int awaits = strcmp(mode, "await") == 0;
    int requests = awaits ? 30000 : strcmp(mode, "long") == 0 ? 60000 : strcmp(mode, "quit") == 0 ? 0 : 12000;
    while (awaits && !GetModuleHandleW(L"sonde-agent.dll")) {
        Sleep(10);
    }
    for (int i = 0; i < 40; i++) {
        snprintf(tenants[i].name, sizeof tenants[i].name, i == 17 ? "initech" : "tenant%d", i);
        tenants[i].region = i % 3;
        rule_counts[i] = i == 17 ? 1500000 : 5000;
    }
    LONG64 slow = 0;
    uint32_t sum = 0;
    for (int id = 0; id < requests; id++) {
        Session session = {pick((uint32_t)id + 7, 500), &tenants[pick((uint32_t)id, 40)]};
        Request request = {id, id % 4, &session};
        TIMED(slow, session.tenant == &tenants[17], sum += respond(&request));
    }
    printf("%u\n", sum);
    planted("value", "initech", slow);
    return 0;
}
