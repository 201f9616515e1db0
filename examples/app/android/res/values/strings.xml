<?xml version="1.0" encoding="utf-8"?>
<resources>
    <string name="app_name" translatable="false">FerryGo</string>
    <string name="boarding">Boarding starts at gate %1$d.</string>
    <string name="welcome">Welcome to FerryGo, %1$s!</string>
</resources>
