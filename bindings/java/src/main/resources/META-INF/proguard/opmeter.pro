# Native code calls these by name.
-keepclassmembers class org.opmeter.Telemetry { void take(byte[]); }
-keep class org.opmeter.OpmeterException { <init>(byte[], byte[]); }
-keepclasseswithmembernames class org.opmeter.Native* { native <methods>; }
-dontwarn ai.onnxruntime.**
