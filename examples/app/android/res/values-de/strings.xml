<?xml version="1.0" encoding="utf-8"?>
<resources>
    <string name="boarding">Der Einstieg beginnt an Tor %1$d.</string>
    <string name="welcome">Willkommen bei FerryGo, %1$s!</string>
</resources>
