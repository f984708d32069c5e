/* Whether the tunnel is open, if the running server has a relay. */
#ifndef CLI_DOCTOR_RELAY_H
#define CLI_DOCTOR_RELAY_H

void check_relay(void);

#endif
