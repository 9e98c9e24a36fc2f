/* Millions of very short calls, of which those with one protocol are slow, in code that is inlined. */
#include "planted.h"

typedef struct {
    uint16_t port;
    uint8_t protocol, hops;
    uint32_t source;
} Packet;

ALWAYS_INLINE uint32_t reassemble(const Packet *packet) {
    return churn(packet->source, 4000);
}

SEPARATE uint32_t classify(const Packet *packet) {
    return packet->protocol == 47 ? reassemble(packet) : churn(packet->source, 30);
}

int main(void) {
    LONG64 tunnelled = 0;
    uint32_t sum = 0;
    for (uint32_t i = 0; i < 4000000; i++) {
        Packet packet = {(uint16_t)(i % 1000), pick(i, 50) ? (i % 2 ? 6 : 17) : 47, (uint8_t)(i % 30), i};
        if (packet.protocol == 47) {
            TIMED(tunnelled, 1, sum += classify(&packet));
        } else {
            sum += classify(&packet);
        }
    }
    printf("%u\n", sum);
    planted("value", "47", tunnelled);
    return 0;
}
