/* What step_settings.cu shares with the host. */
#ifndef STEP_SETTINGS_H
#define STEP_SETTINGS_H

typedef struct step_settings {
    unsigned *lane;
    unsigned factor;
    unsigned rounds;
} step_settings;

#endif
