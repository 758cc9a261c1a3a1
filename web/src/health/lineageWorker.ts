import { laidOut, type Shape } from "./lineageLayout";

addEventListener("message", ({ data }: MessageEvent<Shape>) => postMessage(laidOut(data)));
